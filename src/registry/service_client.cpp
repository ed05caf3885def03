// The back end for `oncely://` and `oncelys://`, which speaks the protocol of docs/wire.md.

#include "registry/service_client.hpp"

#include <fmt/core.h>

#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "registry/backends.hpp"
#include "registry/http_client.hpp"
#include "registry/libcurl.hpp"
#include "text/strings.hpp"
#include "url/url.hpp"

namespace oncely {
namespace {

class HttpServiceClient final : public ServiceClient {
 public:
  HttpServiceClient(Url url, NamespaceLocation location)
      : ServiceClient(std::move(location)), url_(std::move(url)), http_({url_.parameter("ca")}) {
    if (!url_.password.empty()) headers_.push_back("Authorization: Bearer " + url_.password);
  }

  Result<ServiceReply> ask(std::string_view route, const std::string& body,
                           const std::string& nonce, const Deadline& deadline) override {
    const auto answer = send(route, body, deadline);
    Result<ServiceReply> reply = answer ? understand(*answer) : answer.error();
    if (!reply || reply->refusal || reply->nonce != nonce) move_on();
    return reply;
  }

  [[nodiscard]] int instances() const override { return static_cast<int>(url_.endpoints.size()); }

  Result<Snapshot> read(const Read& request, const Deadline& deadline) override {
    if (request.keys != std::vector{std::string(Namespace::key)}) return no_records();
    std::optional<Error> failure;
    for (std::size_t left = url_.endpoints.size(); left > 0; --left) {
      const auto space = read_namespace(deadline.share(left));
      if (space) return Snapshot{{{request.keys.front(), encode(*space)}}, {}};
      if (!failure || space.error().code() != ErrorCode::registry_unavailable)
        failure = space.error();
      move_on();
    }
    return failure.value();
  }

  Result<Written> cas(const Write& /*request*/, const Deadline& /*deadline*/) override {
    return no_records();
  }

  Result<void> prepare(const Deadline& /*deadline*/) override { return no_records(); }

 private:
  Result<Namespace> read_namespace(const Deadline& deadline) {
    const HttpClient::Reply answer = TRY(send(namespace_route, "", deadline));
    const auto reply = parse_namespace_reply(answer.body);
    if (!reply) {
      const auto refused = understand(answer);
      return refused && refused->refusal ? refused->refusal->error : unintelligible(answer);
    }
    if (reply->name == location().name) return reply->space;
    return Error(ErrorCode::namespace_mismatch,
                 fmt::format("{} serves namespace {}, not \"{}\"; name that namespace, or use "
                             "another service",
                             instance(), in_quotes(reply->name), location().name));
  }

  Result<HttpClient::Reply> send(std::string_view route, const std::string& body,
                                 const Deadline& deadline) {
    const std::string address =
        fmt::format("{}://{}{}{}", url_.scheme == "oncelys" ? "https" : "http",
                    url_.endpoints[current_].to_string(), url_.path, route);
    HttpClient::Reply answer = http_.send(address, headers_, body, deadline);
    if (answer.status == 401) {
      return Error(ErrorCode::registry_denied,
                   instance() + (url_.password.empty()
                                     ? " needs a token; add ?password_file=FILE to the URL"
                                     : " refused the token; give the one in its --token-file"));
    }
    if (answer.status == 404) {
      return bad_argument(instance() +
                          " has no route for grants; check the URL's path, and that the service is "
                          "later than release 0.1.0");
    }
    if (answer.status != 0) return answer;
    if (answer.tls_refused) {
      return Error(ErrorCode::registry_denied,
                   fmt::format("TLS with {} failed: {}; if its certificate has a private issuer, "
                               "add ?ca=FILE",
                               instance(), printable(answer.failure)));
    }
    return Error(ErrorCode::registry_unavailable,
                 fmt::format("cannot reach {}: {}; is that the HTTP port of `oncely serve`, and "
                             "does the URL begin with oncelys:// exactly if it uses TLS?",
                             instance(), printable(answer.failure)));
  }

  [[nodiscard]] Result<ServiceReply> understand(const HttpClient::Reply& answer) const {
    auto reply = parse_reply(answer.body);
    if (!reply || reply->refusal.has_value() == (answer.status == 200))
      return unintelligible(answer);
    return std::move(*reply);
  }

  [[nodiscard]] Error unintelligible(const HttpClient::Reply& answer) const {
    return {ErrorCode::registry_unavailable,
            fmt::format(
                "{} answered with status {} and no grant; is that the HTTP port of `oncely serve`?",
                instance(), answer.status)};
  }

  [[nodiscard]] Error no_records() const {
    return bad_argument(location().registry +
                        " gives only grants, tickets and the layout; for anything else, name the "
                        "service's own registry, or see its page");
  }

  [[nodiscard]] std::string instance() const {
    return "the service at " + url_.endpoints[current_].to_string();
  }

  void move_on() { current_ = (current_ + 1) % url_.endpoints.size(); }

  const Url url_;
  HttpClient http_;
  std::vector<std::string> headers_{"Content-Type: application/json"};
  std::size_t current_ = 0;
};

}  // namespace

Opened open_service(std::string_view text, NamespaceLocation location) {
  Url url = TRY(Url::parse(text, 8080, {"ca"}));
  if (!url.user.empty()) {
    // The name may be a token that lacks its colon, so the error must not show the URL.
    return bad_argument("the service has no users; write its token as oncely://:TOKEN@HOST:PORT");
  }
  if (url.scheme != "oncelys" && !url.parameter("ca").empty())
    return malformed_url(text, "ca needs TLS, so begin it with oncelys://");
  // The service reads its token file in the same way, so one file can serve both.
  url.password = trim(url.password);
  if (!is_visible_ascii(url.password + url.path))
    return malformed_url(text, "the token and the path must be ASCII, with no spaces");
  TRY(load_libcurl());
  return std::unique_ptr<Registry>(
      std::make_unique<HttpServiceClient>(std::move(url), std::move(location)));
}

}  // namespace oncely
