#pragma once

#include <oncely/time.hpp>

#include <optional>
#include <string>
#include <vector>

#include "registry/registry.hpp"

namespace oncely {

/// Keeps one libcurl connection alive at a time, and ends each request at the caller's deadline.
class HttpClient {
 public:
  /// Holds the paths of PEM files. If `ca` is empty, the system's authorities are trusted.
  struct Tls {
    std::string ca;
    std::string certificate{};
    std::string key{};
  };

  struct Reply {
    long status = 0;  ///< It is 0 if no reply came, and then `failure` says why.
    std::string body;
    std::optional<WallTime> date;
    std::string failure;
    bool tls_refused = false;
    bool maybe_sent = false;  ///< False proves that the server never saw the request.
    bool sent_twice = false;  ///< libcurl sent the request again. The first may have had an effect.
  };

  explicit HttpClient(Tls tls);
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;
  ~HttpClient();

  /// Sends a POST with `body`, or a GET if `body` is empty.
  Reply send(const std::string& url, const std::vector<std::string>& headers,
             const std::string& body, const Deadline& deadline);

 private:
  int perform(const Deadline& deadline);

  Tls tls_;
  void* multi_ = nullptr;
  void* easy_ = nullptr;
};

}  // namespace oncely
