#pragma once

#include <string_view>

namespace oncely::server {

/// A file of apps/server/page, which the build puts into the program. Empty if there is none.
std::string_view asset(std::string_view name);

}  // namespace oncely::server
