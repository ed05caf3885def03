#include "protocol/lifetime.hpp"

#include <fmt/core.h>

#include "diagnostics/reporting.hpp"
#include "time/times.hpp"

namespace oncely {

Result<void> check_lifetime(const Layout& layout, WallTime now) {
  if (!layout.mintable()) {
    return bad_argument(
        fmt::format("layout {} has no node field, so it can only be decoded; mint with "
                    "another layout",
                    layout.name()));
  }
  if (now < layout.epoch()) {
    return bad_argument(
        fmt::format("the layout's epoch is in the future: it runs from {} to {}, and the "
                    "clock says {}; choose an earlier epoch, or set the clock",
                    format_time(layout.epoch()), format_time(layout.end()), format_time(now)));
  }
  if (now >= layout.end()) {
    return Error(ErrorCode::exhausted,
                 fmt::format("the layout's time field ended at {}, and the clock says {}; use more "
                             "time bits, a longer tick or a later epoch",
                             format_time(layout.end()), format_time(now)));
  }
  return {};
}

std::optional<std::string> lifetime_warning(const Layout& layout, WallTime now) {
  const double used = layout.lifetime_used(now);
  if (used < Layout::lifetime_warning) return std::nullopt;
  return fmt::format(
      "the layout has used {:.0f}% of its lifetime and ends at {}; plan a move to "
      "another layout",
      used * 100, format_time(layout.end()));
}

}  // namespace oncely
