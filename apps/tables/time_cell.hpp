#pragma once

// Reads a time as a database or a program exports it.

#include <oncely/result.hpp>
#include <oncely/time.hpp>

#include <chrono>
#include <string_view>

namespace oncely {

struct TimeCell {
  WallTime time;
  bool zoned = false;  ///< The text named its zone, or was a Unix time.
};

/// Reads what `parse_fixed_time` does, and also Unix microseconds and dates such as 2026/04/03. A
/// time that names no zone is taken to be `zone` ahead of UTC.
Result<TimeCell> parse_time_cell(std::string_view text, std::chrono::milliseconds zone);

/// Reads UTC, or an offset such as +08:00 or -05, and returns how far it is ahead of UTC.
Result<std::chrono::milliseconds> parse_zone(std::string_view text);

}  // namespace oncely
