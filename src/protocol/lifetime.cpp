#include "protocol/lifetime.hpp"

#include <fmt/core.h>

#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "protocol/advice.hpp"
#include "time/times.hpp"

namespace oncely {

Result<void> check_mintable(const Layout& layout) {
  if (layout.mintable()) return {};
  return bad_argument(fmt::format(
      "layout {} has {}, so it can only be decoded; mint with a layout that has a node below its "
      "time, and give those IDs a column of their own",
      layout.name(), layout.sorts_by_time() ? "no node field" : "its node above its time"));
}

Result<void> check_lifetime(const Layout& layout, WallTime now) {
  TRY(check_mintable(layout));
  if (now < layout.epoch()) {
    return bad_argument(fmt::format(
        "the layout's epoch is in the future: it runs from {} to {}, and the "
        "clock says {}; set the clock or, if the layout has no IDs yet, choose an earlier epoch",
        format_time(layout.epoch()), format_time(layout.end()), format_time(now)));
  }
  if (now >= layout.end()) {
    return Error(ErrorCode::exhausted,
                 fmt::format("the layout's time field ended at {}, and the clock says {}; "
                             "more time bits, a longer tick or a later epoch would last, but {}",
                             format_time(layout.end()), format_time(now), advice::next_layout));
  }
  return {};
}

std::optional<std::string> lifetime_warning(const Layout& layout, WallTime now) {
  const double used = layout.lifetime_used(now);
  if (used < Layout::lifetime_warning) return std::nullopt;
  return fmt::format(
      "the layout has used {:.0f}% of its lifetime and ends at {}; plan its successor now: {}",
      used * 100, format_time(layout.end()), advice::next_layout);
}

}  // namespace oncely
