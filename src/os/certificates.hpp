#pragma once

#include <optional>
#include <string>

namespace oncely::os {

/// Returns the file of the certificate authorities that this host trusts. A client library that
/// came with the host knows that file itself, so this returns nothing unless the build bundles its
/// clients and sets ONCELY_FIND_HOST_CERTIFICATES.
std::optional<std::string> host_certificates();

}  // namespace oncely::os
