#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "os/clocks.hpp"
#include "registry/http_client.hpp"
#include "url/url.hpp"

namespace oncely {

/// Checks a `kubernetes://` URL, whose path is the Kubernetes namespace.
Result<Url> parse_kubernetes_url(std::string_view text);

/// Returns whether Kubernetes takes `name` as a namespace, a label's value or a part of a name.
bool is_dns_label(std::string_view name);

/// Sends requests about the Leases of one Kubernetes namespace to the API servers.
class KubernetesApi {
 public:
  struct Request {
    const char* method;  ///< It is GET, POST, or PATCH with a JSON Patch.
    std::string target;  ///< What follows `/leases` in the address.
    std::string body{};
  };

  struct Answer {
    HttpClient::Reply http;
    nlohmann::json body;
    bool write_sent_twice =
        false;  ///< libcurl sent a write again. The first may have been applied.

    [[nodiscard]] bool ok() const;
    /// Returns whether the API server said that the request did not fit the Lease as it is: the
    /// Lease is missing, exists already, or failed the patch's test.
    [[nodiscard]] bool mismatch() const;
    [[nodiscard]] bool lacks_role() const;
    [[nodiscard]] std::string why() const;
  };

  explicit KubernetesApi(Url url);

  /// Returns an answer that is `ok` or a `mismatch`. It tries the servers in turn, but sends a
  /// write again only if that surely had no effect.
  Result<Answer> call(const Request& request, const Deadline& deadline);

  /// Returns the name of the Kubernetes namespace.
  [[nodiscard]] std::string kubernetes_namespace() const { return url_.path.substr(1); }

 private:
  Result<Answer> ask_server(const Request& request, const Deadline& deadline);
  Result<void> check_ready(const Answer& refusal, const Deadline& deadline);
  Result<void> wait_out_throttling(const Deadline& deadline) const;
  [[nodiscard]] Result<std::vector<std::string>> headers_for(const Request& request) const;
  [[nodiscard]] Result<void> check_not_refused(const Answer& answer) const;
  [[nodiscard]] std::string role_commands(std::string_view refusal) const;
  [[nodiscard]] std::string server() const;

  Url url_;
  HttpClient http_;
  std::size_t current_ = 0;
  BootTime quiet_until_{};  // The server has asked for no request before this time.
};

}  // namespace oncely
