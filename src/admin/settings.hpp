#pragma once

// The settings of namespaces and counters as text, which the command line, C and Python share.

#include <oncely/admin.hpp>

#include <string_view>

namespace oncely {

/// Sets the member whose flag has this name. A relative time such as "+70s" counts from `now`.
Result<void> set_setting(NamespaceSettings& settings, std::string_view name, std::string_view text,
                         WallTime now);
Result<void> set_setting(CounterSettings& settings, std::string_view name, std::string_view text,
                         WallTime now);

}  // namespace oncely
