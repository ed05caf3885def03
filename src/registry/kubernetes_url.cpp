// The URLs of the Kubernetes registry, and what `kubernetes:` stands for in a pod.

#include <fmt/core.h>

#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "os/files.hpp"
#include "os/host.hpp"
#include "registry/backends.hpp"
#include "registry/kubernetes_api.hpp"
#include "text/strings.hpp"

namespace oncely {
namespace {

constexpr std::string_view full_form = "kubernetes://HOST:PORT/NAMESPACE?ca=FILE&token_file=FILE";

/// Returns the full URL for this pod's service account. An empty `name` is set to the pod's own
/// Kubernetes namespace.
Result<std::string> url_in_pod(std::string& name) {
  const std::string folder = "/var/run/secrets/kubernetes.io/serviceaccount";
  if (!name.empty() && !is_dns_label(name)) {
    return bad_argument(
        fmt::format("only the name of a Kubernetes namespace may follow `kubernetes:`; or write {}",
                    full_form));
  }
  const auto host = os::environment("KUBERNETES_SERVICE_HOST");
  if (!host) {
    return bad_argument(
        fmt::format("`kubernetes:` works only in a pod, and KUBERNETES_SERVICE_HOST is not set; "
                    "outside the cluster, write {}",
                    full_form));
  }
  const auto own = os::read_small_file(folder + "/namespace", 256);
  if (!own) {
    return bad_argument(fmt::format(
        "this pod has no service account ({}); set automountServiceAccountToken: true in its spec",
        own.error().message()));
  }
  if (name.empty()) name = trim(*own);
  return fmt::format("kubernetes://{0}:{1}/{2}?ca={3}/ca.crt&token_file={3}/token",
                     mentions(*host, ":") ? '[' + *host + ']' : *host,
                     os::environment("KUBERNETES_SERVICE_PORT").value_or("443"), name, folder);
}

}  // namespace

bool is_dns_label(std::string_view name) {
  return !name.empty() && name.size() <= 63 && !name.starts_with('-') && !name.ends_with('-') &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
}

Result<Url> parse_kubernetes_url(std::string_view text) {
  Url url = TRY(Url::parse(text, 443, {"ca", "token_file", "cert", "key"}));
  if (!url.user.empty() || !url.password.empty() || url.parameters.contains("password_file")) {
    return malformed_url(
        text, "Kubernetes takes no user or password; give a token with ?token_file=FILE");
  }
  if (url.path.empty() || !is_dns_label(url.path.substr(1))) {
    return malformed_url(
        text, fmt::format("its path must be a Kubernetes namespace, as in {}", full_form));
  }
  return url;
}

Result<std::string> locate_kubernetes(std::string_view url, const Backend& backend,
                                      NamespaceLocation& location) {
  const std::string_view rest = url.substr(url.find(':') + 1);
  if (rest.starts_with("//")) return locate_server(url, backend, location);
  std::string name(rest);
  const std::string full = TRY(url_in_pod(name));
  // Messages and stored links name the Kubernetes namespace, since `kubernetes:` alone means
  // another registry in another pod.
  location.registry = "kubernetes:" + printable(name);
  return locate_server(full, backend, location);
}

}  // namespace oncely
