#include "os/certificates.hpp"

#include <unistd.h>

#include <array>

#include "os/host.hpp"

namespace oncely::os {

std::optional<std::string> host_certificates() {
  if constexpr (ONCELY_FIND_HOST_CERTIFICATES == 0) return std::nullopt;
  if (auto chosen = environment("SSL_CERT_FILE")) return chosen;
  constexpr std::array bundles{"/etc/ssl/certs/ca-certificates.crt",  // Debian and Ubuntu
                               "/etc/pki/tls/certs/ca-bundle.crt",    // Red Hat and Amazon Linux
                               "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Fedora
                               "/etc/ssl/ca-bundle.pem",                             // SUSE
                               "/etc/ssl/cert.pem"};
  for (const char* bundle : bundles) {
    if (access(bundle, R_OK) == 0) return bundle;
  }
  return bundles.front();  // The client's error then names a file that is missing.
}

}  // namespace oncely::os
