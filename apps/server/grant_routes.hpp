#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "server/http_message.hpp"
#include "server/service.hpp"

namespace oncely::server {

/// Answers one connection's requests for grants, releases and blocks. docs/wire.md describes them.
class GrantRoutes {
 public:
  GrantRoutes(Service& service, Tally& tally) : service_(service), tally_(tally) {}
  GrantRoutes(const GrantRoutes&) = delete;
  GrantRoutes& operator=(const GrantRoutes&) = delete;
  ~GrantRoutes();

  static bool has(std::string_view path);

  /// Takes a request. It throws Error if the body is wrong.
  void start(std::string_view path, std::string_view body);

  /// Returns the reply, or nothing if the caller must ask again. `client_left` says that the client
  /// has closed its connection.
  std::optional<HttpReply> advance(bool client_left);

 private:
  HttpReply finish(ServiceReply reply);
  HttpReply turn_away(const char* why);

  Service& service_;
  Tally& tally_;
  std::optional<ClientRequest> request_;  // It is set until the request is queued.
  std::string nonce_;
  BootTime start_by_;
  std::shared_ptr<GrantThreads::Job> job_;
};

}  // namespace oncely::server
