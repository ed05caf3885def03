#pragma once

#include <oncely/time.hpp>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "registry/registry.hpp"

namespace oncely {

/// One kept-alive libcurl connection at a time, under our own deadline.
class HttpClient {
 public:
  /// Paths of PEM files. With no `ca`, the system's authorities are trusted.
  struct Tls {
    std::string ca;
    std::string certificate;
    std::string key;
  };

  struct Reply {
    long status = 0;  ///< 0 if no reply came; `failure` then says why.
    std::string body;
    std::optional<WallTime> date;
    std::string failure;
    bool tls_refused = false;
    bool maybe_sent = false;  ///< False proves that the server never saw the request.
    bool sent_twice = false;  ///< The reply is to a repeat; the first send may have had an effect.
  };

  explicit HttpClient(Tls tls);
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;
  ~HttpClient();

  /// A POST of `body`, or a GET if that is empty.
  Reply send(const std::string& url, const std::vector<std::string>& headers,
             const std::string& body, const Deadline& deadline);

 private:
  int perform(const Deadline& deadline);

  Tls tls_;
  void* multi_ = nullptr;
  void* easy_ = nullptr;
};

}  // namespace oncely
