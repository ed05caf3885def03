#pragma once

#include <oncely/result.hpp>
#include <oncely/time.hpp>

#include <chrono>
#include <string>
#include <string_view>

namespace oncely {

/// `250ms`, `1.5s`, `1h30m`, `2d`, or a bare `0`. Whole milliseconds, up to 1,000 years.
Result<std::chrono::milliseconds> parse_duration(std::string_view text);

/// A time as people type it: `parse_fixed_time`'s forms, `now`, `-1h` and `+70s`.
Result<WallTime> parse_time(std::string_view text, WallTime now);

/// RFC 3339 and its everyday shortenings, or Unix seconds or milliseconds. No zone means UTC.
Result<WallTime> parse_fixed_time(std::string_view text);

/// RFC 3339 in UTC with milliseconds. Years after 9999 take more digits.
std::string format_time(WallTime time);

/// For people, and so rounded: "250ms", "9.5s", "3m20s", "69.7 years".
std::string format_duration(std::chrono::milliseconds duration);

}  // namespace oncely
