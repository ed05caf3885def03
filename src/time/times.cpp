#include "time/times.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "text/strings.hpp"

namespace oncely {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

constexpr milliseconds longest_duration = std::chrono::years(1000);

/// Takes pieces off the front of lower-case text.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : rest_(text) {}

  [[nodiscard]] bool done() const { return rest_.empty(); }

  bool take(std::string_view word) {
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  void skip_spaces() { rest_ = trim(rest_); }

  std::string_view digits(std::size_t most) {
    const std::size_t count = std::min({rest_.find_first_not_of("0123456789"), rest_.size(), most});
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::optional<std::int64_t> number(std::size_t fewest_digits, std::size_t most_digits,
                                     std::int64_t largest) {
    const std::string_view taken = digits(most_digits);
    const auto value = parse_number(taken, 0, static_cast<std::uint64_t>(largest));
    if (!value || taken.size() < fewest_digits) return std::nullopt;
    return static_cast<std::int64_t>(*value);
  }

  /// Reads an optional fraction such as ".25", in billionths. Fails if no digit follows the point.
  std::optional<std::int64_t> fraction(bool comma_too) {
    if (!take(".") && !(comma_too && take(","))) return 0;
    std::string taken(digits(rest_.size()));
    if (taken.empty()) return std::nullopt;
    taken.resize(9, '0');
    return std::stoll(taken);
  }

 private:
  std::string_view rest_;
};

std::optional<milliseconds> read_duration_part(Cursor& cursor) {
  constexpr std::array<std::pair<std::string_view, milliseconds>, 7> units{
      {{"ms", 1ms}, {"min", 1min}, {"s", 1s}, {"m", 1min}, {"h", 1h}, {"d", 24h}, {"w", 168h}}};
  constexpr std::int64_t billion = 1'000'000'000;
  const auto whole = cursor.number(1, 15, longest_duration.count());
  const auto billionths = cursor.fraction(false);
  if (!whole || !billionths) return std::nullopt;
  cursor.skip_spaces();
  for (const auto& [name, length] : units) {
    if (!cursor.take(name)) continue;
    const milliseconds scaled = length * *billionths;
    if (*whole > longest_duration / length || scaled.count() % billion != 0) return std::nullopt;
    return length * *whole + scaled / billion;
  }
  return std::nullopt;
}

std::optional<std::chrono::sys_days> read_date(Cursor& cursor) {
  const auto year = cursor.number(4, 5, 32767);
  const auto month = cursor.take("-") ? cursor.number(1, 2, 12) : std::nullopt;
  const auto day = cursor.take("-") ? cursor.number(1, 2, 31) : std::nullopt;
  if (!year || !month || !day) return std::nullopt;
  const auto date = std::chrono::year(static_cast<int>(*year)) / static_cast<int>(*month) /
                    static_cast<int>(*day);
  if (!date.ok()) return std::nullopt;
  return date;
}

std::optional<milliseconds> read_time_of_day(Cursor& cursor) {
  const auto hour = cursor.number(1, 2, 23);
  const auto minute = cursor.take(":") ? cursor.number(2, 2, 59) : std::nullopt;
  if (!hour || !minute) return std::nullopt;
  const milliseconds time = *hour * 1h + *minute * 1min;
  if (!cursor.take(":")) return time;
  const auto second = cursor.number(2, 2, 60);  // 60 is a leap second, which RFC 3339 allows
  const auto billionths = cursor.fraction(true);
  if (!second || !billionths) return std::nullopt;
  return time + *second * 1s + milliseconds(*billionths / 1'000'000);
}

std::optional<milliseconds> read_offset(Cursor& cursor) {
  if (cursor.take("z") || cursor.take("utc") || cursor.take("gmt")) return 0ms;
  const bool west = cursor.take("-");
  if (!west && !cursor.take("+")) return std::nullopt;
  const auto hours = cursor.number(2, 2, 23);
  std::optional<std::int64_t> minutes = 0;
  if (cursor.take(":") || !cursor.done()) minutes = cursor.number(2, 2, 59);
  if (!hours || !minutes) return std::nullopt;
  const milliseconds offset = *hours * 1h + *minutes * 1min;
  if (offset == 0ms) cursor.take(" utc");  // as Go prints a time
  return west ? -offset : offset;
}

// Seconds have 9 to 11 digits from 1973 to the year 5138, and milliseconds 12 to 14. A shorter
// number is more likely a year or a date without dashes, and a longer one microseconds or an ID.
std::optional<WallTime> read_unix_time(std::string_view text) {
  if (text == "0") return WallTime();
  Cursor cursor(text.starts_with('@') ? text.substr(1) : text);
  const auto number = cursor.number(text.starts_with('@') ? 1 : 9, 15, 281'474'976'710'655);
  const auto billionths = cursor.fraction(false);
  if (!number || !billionths || !cursor.done()) return std::nullopt;
  if (*number >= 100'000'000'000) return WallTime(milliseconds(*number));
  return WallTime(*number * 1s + milliseconds(*billionths / 1'000'000));
}

bool has_year_last(std::string_view text) {
  Cursor cursor(text);
  const auto part = [&cursor] {
    return cursor.number(1, 2, 99) && (cursor.take("/") || cursor.take(".") || cursor.take("-"));
  };
  const bool first = part();
  return first && part();
}

std::string padded(std::int64_t number, std::size_t width) {
  std::string text = std::to_string(number);
  return text.insert(number < 0 ? 1 : 0, width - std::min(width, text.size()), '0');
}

// Unlike printf, to_chars writes the same decimal point in every locale.
std::string rounded(double number, std::chars_format format, int precision) {
  std::array<char, 32> text{};
  return {text.data(),
          std::to_chars(text.data(), text.data() + text.size(), number, format, precision).ptr};
}

}  // namespace

Result<milliseconds> parse_duration(std::string_view text) {
  const std::string plain = lower(trim(text));
  if (plain == "0") return 0ms;
  Cursor cursor(plain);
  milliseconds total{};
  while (const auto part = read_duration_part(cursor)) {
    total += *part;
    cursor.skip_spaces();
    if (total > longest_duration) break;
    if (cursor.done()) return total;
  }
  return bad_argument(in_quotes(text) +
                      " is no duration; write whole milliseconds or more with a unit, such "
                      "as 250ms, 30s, 5m, 1h30m or 2d");
}

std::optional<CalendarTime> parse_calendar_time(std::string_view text) {
  const std::string plain = lower(trim(text));
  Cursor cursor(plain);
  const auto date = read_date(cursor);
  if (!date) return std::nullopt;
  CalendarTime result{*date};
  if (cursor.take(" utc")) {
    result.offset = 0ms;
  } else if (cursor.take("t") || cursor.take(" ")) {
    cursor.skip_spaces();
    const auto time = read_time_of_day(cursor);
    if (!time) return std::nullopt;
    result = {*date + *time, true};
  }
  cursor.skip_spaces();
  if (cursor.done()) return result;
  result.offset = read_offset(cursor);
  return result.offset && cursor.done() ? std::optional(result) : std::nullopt;
}

Result<WallTime> parse_fixed_time(std::string_view text) {
  const std::string plain = lower(trim(text));
  if (const auto time = parse_calendar_time(plain)) return time->local - time->offset.value_or(0ms);
  if (const auto time = read_unix_time(plain)) return *time;
  if (has_year_last(plain)) {
    return bad_argument(in_quotes(text) +
                        " is ambiguous, since day and month swap between countries; write "
                        "year-month-day, such as 2026-04-03");
  }
  return bad_argument(in_quotes(text) +
                      " is no time; write a real date such as 2026-04-03, 2026-04-03 14:30 "
                      "or 2026-04-03T14:30:00+02:00, or Unix seconds or milliseconds");
}

Result<WallTime> parse_time(std::string_view text, WallTime now) {
  const std::string plain = lower(trim(text));
  if (plain == "now") return now;
  const std::string_view relative =
      std::string_view(plain).substr(plain.starts_with("now") ? 3 : 0);
  if (!relative.starts_with('-') && !relative.starts_with('+')) {
    if (plain == "0" || !parse_duration(plain)) return parse_fixed_time(text);
    return bad_argument(in_quotes(text) +
                        " is a duration; put - before it for the past, or + for the future");
  }
  const milliseconds distance = TRY(parse_duration(relative.substr(1)));
  return relative.starts_with('-') ? now - distance : now + distance;
}

std::string format_time(WallTime time) {
  // std::chrono::year ends at 32767, and some layouts outlive it.
  const std::int64_t ms = time.time_since_epoch().count();
  const std::int64_t fraction = (ms % 1000 + 1000) % 1000;
  const std::int64_t seconds = ms / 1000 - (ms % 1000 < 0 ? 1 : 0);
  constexpr std::int64_t cycle = std::int64_t{146'097} * 86'400;  // the calendar's 400 years
  const std::chrono::sys_seconds early{std::chrono::seconds(seconds % cycle)};
  const auto day = std::chrono::floor<std::chrono::days>(early);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss clock(early - day);
  // `annotate` writes a time for each line of a log, so the digits go straight into one string.
  std::string text = "0000-00-00T00:00:00.000Z";
  const auto put = [&text](std::size_t end, std::int64_t number) {
    for (; number > 0; number /= 10) text[--end] = static_cast<char>('0' + number % 10);
  };
  put(7, static_cast<unsigned>(date.month()));
  put(10, static_cast<unsigned>(date.day()));
  put(13, clock.hours().count());
  put(16, clock.minutes().count());
  put(19, clock.seconds().count());
  put(23, fraction);
  const std::int64_t year = static_cast<int>(date.year()) + seconds / cycle * 400;
  if (year < 0 || year > 9999) return text.replace(0, 4, padded(year, 4));
  put(4, year);
  return text;
}

std::string format_duration(milliseconds duration) {
  using enum std::chars_format;
  const std::string sign = duration < 0ms ? "-" : "";
  const milliseconds size = std::chrono::abs(duration);
  const auto in = [size](milliseconds unit) { return std::chrono::duration<double>(size) / unit; };
  if (size < 1s) return sign + std::to_string(size.count()) + "ms";
  if (size < 100s) return sign + rounded(in(1s), general, 3) + 's';
  if (size < 1h) return sign + padded(size / 1min, 1) + 'm' + padded(size % 1min / 1s, 2) + 's';
  if (size < 48h) return sign + padded(size / 1h, 1) + 'h' + padded(size % 1h / 1min, 2) + 'm';
  if (size < std::chrono::years(2)) return sign + rounded(in(24h), fixed, 0) + " days";
  return sign + rounded(in(std::chrono::years(1)), fixed, 1) + " years";
}

}  // namespace oncely
