#include "tables/time_cell.hpp"

#include <algorithm>
#include <string>

#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "tables/cells.hpp"
#include "text/strings.hpp"
#include "time/times.hpp"

namespace oncely {

Result<TimeCell> parse_time_cell(std::string_view text, std::chrono::milliseconds zone) {
  if (text.empty()) return bad_argument("the time is missing");
  // Nanoseconds are not read, because they have as many digits as a Snowflake ID.
  constexpr std::size_t microsecond_digits = 16;
  if (text.size() == microsecond_digits && std::ranges::all_of(text, is_digit))
    text.remove_suffix(3);
  std::string dashed;
  if (text.size() > 4 && text[4] == '/' && std::ranges::all_of(text.substr(0, 4), is_digit)) {
    dashed = text;
    std::ranges::replace(dashed, '/', '-');
    text = dashed;
  }
  const WallTime time = TRY(parse_fixed_time(text));
  // A date's own dashes lie in its first 8 characters, so any later sign starts an offset.
  const bool zoned = text.find('-') == std::string_view::npos || is_letter(text.back()) ||
                     text.find_first_of("+-", 8) != std::string_view::npos;
  return TimeCell{zoned ? time : time - zone, zoned};
}

Result<std::chrono::milliseconds> parse_zone(std::string_view text) {
  const auto time = parse_fixed_time("1970-01-01 00:00 " + std::string(text));
  if (time && !trim(text).empty()) return WallTime() - *time;
  return bad_argument(in_quotes(text) +
                      " is no offset; write UTC, +08:00 or -05:00. For a zone with summer time, "
                      "export the times in UTC");
}

}  // namespace oncely
