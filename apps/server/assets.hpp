#pragma once

#include <string>
#include <string_view>

namespace oncely::server {

/// Returns a file of apps/server/page, which the build puts into the program.
std::string asset(std::string_view name);

/// Returns such a file with each {{placeholder}} replaced by what the catalogue of kinds says.
std::string filled_asset(std::string_view name);

}  // namespace oncely::server
