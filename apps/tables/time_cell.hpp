#pragma once

// Reads a time as a database or a program exports it.

#include <oncely/result.hpp>
#include <oncely/time.hpp>

#include <string_view>

#include "zones/zone.hpp"

namespace oncely {

struct TimeCell {
  WallTime time;
  bool zoned = false;  ///< The text named its zone, or was a Unix time.
};

/// Reads what `parse_fixed_time` does, and also Unix microseconds and dates such as 2026/04/03. A
/// time that names no offset is in `zone`.
Result<TimeCell> parse_time_cell(std::string_view text, const Zone& zone);

}  // namespace oncely
