#include "tables/time_cell.hpp"

#include <algorithm>
#include <string>

#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "tables/cells.hpp"
#include "zones/zoned_time.hpp"

namespace oncely {

Result<TimeCell> parse_time_cell(std::string_view text, const Zone& zone) {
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
  if (const auto time = parse_calendar_time(text)) {
    return TimeCell{TRY(time_in(zone, *time)), time->offset.has_value()};
  }
  return TimeCell{TRY(parse_fixed_time(text)), true};
}

}  // namespace oncely
