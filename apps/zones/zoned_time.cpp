#include "zones/zoned_time.hpp"

#include <array>

#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "text/strings.hpp"

namespace oncely {
namespace {

using std::chrono::days;

constexpr std::array<std::pair<std::string_view, days>, 3> day_words{
    {{"yesterday", days(-1)}, {"today", days(0)}, {"tomorrow", days(1)}}};

/// Reads a date or a word for a day, and what follows it. The day is one of `zone`'s calendar.
std::optional<CalendarTime> read_calendar_time(std::string_view text, const Zone& zone,
                                               WallTime now) {
  const std::string plain = lower(text);
  for (const auto& [word, distance] : day_words) {
    auto time = plain.starts_with(word)
                    ? parse_calendar_time("1970-01-01" + plain.substr(word.size()))
                    : std::nullopt;
    if (!time) continue;
    const auto today = std::chrono::floor<days>(now + time->offset.value_or(zone.offset_at(now)));
    time->local += today.time_since_epoch() + distance;
    return time;
  }
  return parse_calendar_time(text);
}

/// Whether digits such as 202604031400 are more likely a date and a time than a Unix time.
bool is_compact_time(const std::string& text, WallTime unix_time, WallTime now) {
  if (text.size() < 10 || !text.starts_with("20") || !parse_number(text, 0, UINT64_MAX))
    return false;
  return std::chrono::abs(unix_time - now) > std::chrono::years(1) &&
         parse_calendar_time(text.substr(0, 4) + '-' + text.substr(4, 2) + '-' + text.substr(6, 2) +
                             ' ' + text.substr(8, 2) + ":00");
}

/// Reads a text that does not end in a zone's name.
Result<WallTime> read_time(std::string_view text, const Zone& zone, WallTime now) {
  if (const auto time = read_calendar_time(text, zone, now)) return time_in(zone, *time);
  const std::string plain = lower(text);
  for (const auto& [word, distance] : day_words) {
    if (!plain.starts_with(word)) continue;
    return bad_argument(in_quotes(text) +
                        " is no time; write the time of day with 24 hours, as in " +
                        std::string(word) + " 14:30");
  }
  if (parse_calendar_time("1970-01-01 " + plain)) {
    return bad_argument(in_quotes(text) +
                        " names no day; put a date, today or yesterday before it");
  }
  const WallTime time = TRY(parse_time(text, now));
  if (!is_compact_time(plain, time, now)) return time;
  return bad_argument(in_quotes(text) +
                      " is ambiguous; write a date as 2026-04-03 14:00, or a Unix time as @" +
                      plain);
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
  const auto time = read_calendar_time(before, named ? *named : zone, now);
  if (!time) return read_time(text, zone, now);
  if (named) {
    const WallTime found = TRY(time_in(*named, *time));
    if (!time->offset || time->offset == named->offset_at(found)) return found;
    return bad_argument(
        in_quotes(text) +
        " has an offset that its zone does not have then; give only one of the two");
  }
  const std::string word = lower(last);
  const bool is_name =
      !word.empty() && word.front() >= 'a' && word.front() <= 'z' && word != "am" && word != "pm";
  if (!is_name) return read_time(text, zone, now);
  // Go prints a zone's abbreviation after its offset.
  if (time->offset && word.size() <= 5) return time_in(zone, *time);
  return named.error();
}

}  // namespace oncely
