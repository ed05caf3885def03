#pragma once

#include <oncely/result.hpp>
#include <oncely/time.hpp>

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace oncely {

/// Parses `250ms`, `1.5s`, `1h30m`, `2d` or a bare `0`, in whole milliseconds up to 1,000 years.
Result<std::chrono::milliseconds> parse_duration(std::string_view text);

/// Parses what `parse_fixed_time` does, and also the relative times `now`, `-1h` and `+70s`.
Result<WallTime> parse_time(std::string_view text, WallTime now);

/// Parses RFC 3339, its everyday shortenings, or Unix seconds or milliseconds. A time with no zone
/// is in UTC.
Result<WallTime> parse_fixed_time(std::string_view text);

/// A date and a time of day as they were written.
struct CalendarTime {
  WallTime local;  ///< The time that they would stand for in UTC.
  bool has_time_of_day = false;
  std::optional<std::chrono::milliseconds>
      offset{};  ///< It is set if the text has one, or says UTC.
};

/// Parses RFC 3339 or one of its everyday shortenings.
std::optional<CalendarTime> parse_calendar_time(std::string_view text);

/// Writes RFC 3339 in UTC with milliseconds. Years after 9999 take more digits.
std::string format_time(WallTime time);

/// Writes a rounded duration for people to read, such as "250ms", "9.5s", "3m20s" or "69.7 years".
std::string format_duration(std::chrono::milliseconds duration);

}  // namespace oncely
