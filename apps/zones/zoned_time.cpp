#include "zones/zoned_time.hpp"

#include <array>

#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "text/strings.hpp"

namespace oncely {
namespace {

using std::chrono::days;

/// Reads a text that does not end in a zone's name.
Result<WallTime> read_time(std::string_view text, const Zone& zone, WallTime now) {
  if (const auto time = parse_calendar_time(text)) return time_in(zone, *time);
  constexpr std::array<std::pair<std::string_view, days>, 3> words{
      {{"yesterday", days(-1)}, {"today", days(0)}, {"tomorrow", days(1)}}};
  const std::string plain = lower(text);
  for (const auto& [word, distance] : words) {
    if (!plain.starts_with(word)) continue;
    auto time = parse_calendar_time("1970-01-01" + plain.substr(word.size()));
    if (!time) {
      return bad_argument(in_quotes(text) +
                          " is no time; write the time of day with 24 hours, as in " +
                          std::string(word) + " 14:30");
    }
    const auto today = std::chrono::floor<days>(now + time->offset.value_or(zone.offset_at(now)));
    time->local += today.time_since_epoch() + distance;
    return time_in(zone, *time);
  }
  if (parse_calendar_time("1970-01-01 " + plain)) {
    return bad_argument(in_quotes(text) +
                        " names no day; put a date, today or yesterday before it");
  }
  return parse_time(text, now);
}

}  // namespace

Result<WallTime> time_in(const Zone& zone, const CalendarTime& time) {
  if (time.offset) return time.local - *time.offset;
  if (time.has_time_of_day) return zone.time_of(time.local);
  return zone.start_of_day(time.local);
}

Result<WallTime> parse_zoned_time(std::string_view text, const Zone& zone, WallTime now) {
  text = trim(text);
  const std::size_t cut = text.find_last_of(text.ends_with(']') ? "[" : " \t");
  if (cut == std::string_view::npos) return read_time(text, zone, now);
  const std::string_view before = trim(text.substr(0, cut));
  std::string_view last = text.substr(cut + 1);
  if (last.ends_with(']')) last.remove_suffix(1);
  const Result<Zone> named = Zone::parse(last);
  if (named) return read_time(before, *named, now);
  const Result<WallTime> whole = read_time(text, zone, now);
  const std::string word = lower(last);
  const bool zone_meant = !word.empty() && word.front() >= 'a' && word.front() <= 'z' &&
                          word != "am" && word != "pm" && read_time(before, Zone(), now);
  return !whole && zone_meant ? named.error() : whole;
}

}  // namespace oncely
