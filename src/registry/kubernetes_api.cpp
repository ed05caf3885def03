#include "registry/kubernetes_api.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "diagnostics/try.hpp"
#include "os/entropy.hpp"
#include "os/files.hpp"
#include "os/fork.hpp"
#include "registry/json_reply.hpp"
#include "text/strings.hpp"
#include "time/times.hpp"

namespace oncely {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

constexpr long too_many_requests = 429;

/// Returns the user that a refusal names. The name goes into a command, so one that a shell would
/// act on is left out.
std::string refused_user(std::string_view refusal) {
  constexpr std::string_view before = "User \"";
  const std::size_t at = refusal.find(before);
  std::string_view user = at == std::string_view::npos ? "" : refusal.substr(at + before.size());
  user = user.substr(0, user.find('"'));
  const bool plain = lower(user).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.:@") ==
                     std::string::npos;
  return plain && !user.empty() ? std::string(user) : "USER";
}

}  // namespace

bool KubernetesApi::Answer::ok() const {
  const std::string kind = text_of(member(body, "kind"));
  return (http.status == 200 || http.status == 201) && (kind == "Lease" || kind == "LeaseList");
}

bool KubernetesApi::Answer::mismatch() const {
  // Only the API server's own Status counts. A proxy's 404 must not pass for a missing record.
  if (member(body, "kind") != "Status") return false;
  const nlohmann::json& details = member(body, "details");
  if (http.status == 404) return member(details, "kind") == "leases";
  if (http.status == 409) return member(body, "reason") == "AlreadyExists";
  return http.status == 422 && member(details, "causes").empty();
}

bool KubernetesApi::Answer::lacks_role() const {
  return http.status == 403 && mentions(why(), "\" cannot ") &&
         !mentions(why(), "\"system:anonymous\"");
}

std::string KubernetesApi::Answer::why() const {
  if (http.status == 0) return printable(http.failure);
  const std::string message = text_of(member(body, "message"));
  if (!message.empty()) return printable(message, 600);
  return fmt::format("HTTP {} {}", http.status, in_quotes(trim(http.body)));
}

KubernetesApi::KubernetesApi(Url url)
    : url_(std::move(url)),
      http_({url_.parameter("ca"), url_.parameter("cert"), url_.parameter("key")}) {}

Result<KubernetesApi::Answer> KubernetesApi::call(const Request& request,
                                                  const Deadline& deadline) {
  const bool writes = !request.body.empty();
  std::vector<std::string> failures;
  for (std::size_t left = url_.endpoints.size(); left > 0; --left) {
    TRY(wait_out_throttling(deadline));
    const Deadline share = deadline.share(left);
    Answer answer = TRY(ask_server(request, share));
    if (answer.lacks_role() && !answer.write_sent_twice) {
      TRY(check_ready(answer, share));
      answer = TRY(ask_server(request, share));
    }
    // A mismatch may be with the first of two sends.
    if (answer.ok() || (answer.mismatch() && !answer.write_sent_twice)) return answer;
    TRY(check_not_refused(answer));
    failures.push_back(
        url_.endpoints[current_].to_string() + ": " +
        (answer.mismatch() ? "it dropped the connection during a write" : answer.why()));
    current_ = (current_ + 1) % url_.endpoints.size();
    if (writes && answer.http.maybe_sent) break;
  }
  return Error(ErrorCode::registry_unavailable,
               fmt::format("cannot reach the Kubernetes API at {}; check that it runs, the URL's "
                           "host and port, and that no network policy bars it",
                           join(failures, "; ")));
}

/// Sends a request to the current server, and again after each 429, since the server sheds those
/// requests before it looks at them.
Result<KubernetesApi::Answer> KubernetesApi::ask_server(const Request& request,
                                                        const Deadline& deadline) {
  const std::string address =
      fmt::format("https://{}/apis/coordination.k8s.io/v1/namespaces{}/leases{}",
                  url_.endpoints[current_].to_string(), url_.path, request.target);
  for (;;) {
    const std::vector<std::string> headers = TRY(headers_for(request));
    Answer answer{http_.send(address, headers, request.body, deadline, request.method), {}};
    answer.body = nlohmann::json::parse(answer.http.body, nullptr, false);
    answer.write_sent_twice = answer.http.sent_twice && !request.body.empty();
    if (answer.http.status != too_many_requests) return answer;
    // The random part keeps a fleet that was turned away at once from coming back at once.
    quiet_until_ = os::boot_now() + std::min(answer.http.retry_after.value_or(1s), 60s) +
                   milliseconds(os::random_number() % 500);
    if (answer.write_sent_twice) return answer;
    TRY(wait_out_throttling(deadline));
  }
}

/// A server that is starting refuses everyone until it has read the Roles. So a refusal counts only
/// if the server repeats it once it is ready.
Result<void> KubernetesApi::check_ready(const Answer& refusal, const Deadline& deadline) {
  const std::string address =
      fmt::format("https://{}/readyz", url_.endpoints[current_].to_string());
  const std::vector<std::string> headers = TRY(headers_for({"GET", ""}));
  if (http_.send(address, headers, "", deadline).status == 200) return {};
  const std::string why = fmt::format("{} is not ready, and refused access ({}); if that lasts, {}",
                                      server(), refusal.why(), role_commands(refusal.why()));
  current_ = (current_ + 1) % url_.endpoints.size();
  return Error(ErrorCode::registry_unavailable, why);
}

Result<void> KubernetesApi::wait_out_throttling(const Deadline& deadline) const {
  const os::AllowFork allow;
  for (milliseconds wait; (wait = os::time_left(quiet_until_)) > 0ms;) {
    if (wait >= deadline.left()) {
      return Error(ErrorCode::registry_unavailable,
                   fmt::format("{} is throttling requests (429), and asks for a pause of {}; give "
                               "this service account a FlowSchema, or lengthen the lease",
                               server(), format_duration(wait)))
          .with_retry_after(wait);
    }
    std::this_thread::sleep_for(std::min(wait, deadline.slice()));
  }
  return {};
}

/// Reads the token for each request, because the kubelet replaces it before it expires.
Result<std::vector<std::string>> KubernetesApi::headers_for(const Request& request) const {
  std::vector<std::string> headers{"Accept: application/json", "User-Agent: oncely",
                                   request.method == std::string_view("PATCH")
                                       ? "Content-Type: application/json-patch+json"
                                       : "Content-Type: application/json"};
  const std::string file = url_.parameter("token_file");
  if (file.empty()) return headers;
  const std::string content = TRY(os::read_small_file(file, 16384));
  const std::string token(trim(without_byte_order_mark(content)));
  if (token.empty() || !is_visible_ascii(token)) {
    return Error(ErrorCode::registry_denied,
                 in_quotes(file) +
                     " holds no token; save the output of `kubectl create token` alone, as UTF-8");
  }
  headers.push_back("Authorization: Bearer " + token);
  return headers;
}

/// Fails for a refusal that every server would repeat, so that no other server is tried.
Result<void> KubernetesApi::check_not_refused(const Answer& answer) const {
  const std::string why = answer.why();
  const long status = answer.http.status;
  const auto refusal = [&](ErrorCode code, std::string_view what, std::string_view advice) {
    return Error(code, fmt::format("{} {} ({}); {}", server(), what, why, advice));
  };
  if (answer.http.tls_refused) {
    return refusal(ErrorCode::registry_denied, "failed the TLS handshake",
                   "check the host name, and give the cluster's authority with ?ca=FILE");
  }
  if (status == 401 || (status == 403 && mentions(why, "\"system:anonymous\""))) {
    const std::string file = url_.parameter("token_file");
    return refusal(ErrorCode::registry_denied, "accepted no login",
                   file.empty() ? "give a token with ?token_file=FILE"
                                : "check that the token in " + in_quotes(file) +
                                      " has not expired, and that its service account exists");
  }
  if (answer.lacks_role()) {
    return refusal(ErrorCode::registry_denied, "refused access", role_commands(why));
  }
  if (status == 403 && mentions(why, "exceeded quota")) {
    return refusal(ErrorCode::registry_full, "has no room for a Lease",
                   "raise count/leases.coordination.k8s.io in the ResourceQuota");
  }
  if (status == 403 && mentions(why, "being terminated")) {
    return refusal(ErrorCode::registry_read_only, "is deleting the Kubernetes namespace",
                   "its records will be lost, so afterwards run init with --with-floor");
  }
  if (status == 404 && member(member(answer.body, "details"), "kind") == "namespaces") {
    return refusal(ErrorCode::invalid_argument, "lacks the Kubernetes namespace",
                   "correct the URL, or run: kubectl create namespace " + kubernetes_namespace());
  }
  if ((status == 400 || status == 403 || status == 422) && answer.body.is_object() &&
      !answer.mismatch()) {
    return refusal(ErrorCode::registry_denied, "refused the request",
                   "look for an admission policy that applies to Leases");
  }
  return {};
}

/// The objects are named after the user, so that the commands work for each user in turn.
std::string KubernetesApi::role_commands(std::string_view refusal) const {
  constexpr std::string_view account = "system:serviceaccount:";
  std::string user = refused_user(refusal);
  const bool is_account = user.starts_with(account);
  if (is_account) user.erase(0, account.size());
  return fmt::format(
      "apply this Role:\n"
      "  kubectl create role oncely:{0} -n {1} --verb=get,list,create,patch "
      "--resource=leases.coordination.k8s.io\n"
      "  kubectl create rolebinding oncely:{0} -n {1} --role=oncely:{0} --{2}={0}",
      user, kubernetes_namespace(), is_account ? "serviceaccount" : "user");
}

std::string KubernetesApi::server() const {
  return "the Kubernetes API at " + url_.endpoints[current_].to_string();
}

}  // namespace oncely
