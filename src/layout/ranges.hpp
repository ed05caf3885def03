#pragma once

#include <oncely/layout.hpp>

namespace oncely {

/// Fails if the IDs of a time window form no range in this layout. `Layout::range` cannot say so.
inline Result<void> check_has_ranges(const Layout& layout) {
  if (layout.sorts_by_time()) return {};
  return Error(ErrorCode::invalid_argument,
               "layout " + layout.name() +
                   " has its node above its time, so the IDs of a time window form no range; "
                   "select by a column of times instead");
}

}  // namespace oncely
