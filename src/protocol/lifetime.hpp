#pragma once

#include <oncely/layout.hpp>
#include <oncely/result.hpp>

#include <optional>
#include <string>

namespace oncely {

/// Fails if the layout can only be decoded.
Result<void> check_mintable(const Layout& layout);

/// Fails if the layout cannot mint at `now`: it is for decoding only, has not begun, or has ended.
Result<void> check_lifetime(const Layout& layout, WallTime now);

/// Returns a warning for the operator once the layout has used 80% of its lifetime.
std::optional<std::string> lifetime_warning(const Layout& layout, WallTime now);

}  // namespace oncely
