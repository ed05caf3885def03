#pragma once

#include <oncely/time.hpp>

#include <optional>
#include <string>
#include <vector>

#include "registry/curl_transfer.hpp"
#include "registry/registry.hpp"

namespace oncely {

/// Keeps one libcurl connection alive at a time, and ends each request at the caller's deadline.
class HttpClient {
 public:
  struct Reply {
    long status = 0;  ///< It is 0 if no reply came, and then `failure` says why.
    std::string body;
    std::optional<WallTime> date;
    std::optional<std::chrono::seconds> retry_after;
    std::string failure;
    bool tls_refused = false;
    bool maybe_sent = false;  ///< False proves that the server never saw the request.
    bool sent_twice = false;  ///< libcurl sent the request again. The first may have had an effect.
  };

  explicit HttpClient(Tls tls) : tls_(std::move(tls)) {}

  /// Sends a POST with `body`, or a GET if `body` is empty, unless `method` names another.
  Reply send(const std::string& url, const std::vector<std::string>& headers,
             const std::string& body, const Deadline& deadline, const char* method = nullptr);

 private:
  Tls tls_;
  CurlTransfer transfer_;
};

}  // namespace oncely
