#include "kinds/plausibility.hpp"

#include "kinds/catalogue.hpp"
#include "layout/tick.hpp"

namespace oncely {

using namespace std::chrono_literals;

namespace {

/// Whether a number spells a time as yyyyMMddHHmmss does, with or without milliseconds.
bool is_compact_time(std::uint64_t number) {
  if (number >= 10'000'000'000'000'000) number /= 1000;
  // These are the bounds of the second, the minute, the hour, the day, the month and the year.
  for (const std::uint64_t most : {59U, 59U, 23U, 31U, 12U, 99U}) {
    if (number % 100 > most) return false;
    number /= 100;
  }
  return number == 20;
}

}  // namespace

bool is_plausible(std::optional<WallTime> time, WallTime now, WallTime oldest) {
  return time && *time >= oldest && *time <= now + 24h;
}

bool is_too_small(Id id, WallTime time, const Layout& layout, WallTime now) {
  constexpr std::uint64_t seventeen_digits = 10'000'000'000'000'000;
  const auto age = time - layout.epoch();
  return age < 1min || (id.value() < seventeen_digits && age < (now - layout.epoch()) / 50);
}

std::optional<WallTime> as_unix_time(Id number, WallTime now) {
  // Unix milliseconds have 13 digits until the year 2286.
  constexpr std::uint64_t fourteen_digits = 10'000'000'000'000;
  std::uint64_t count = number.value();
  if (count < fourteen_digits / 1000) count *= 1000;
  while (count >= fourteen_digits) count /= 1000;
  const WallTime time{std::chrono::milliseconds(count)};
  if (time < oldest_likely_id || time > now + std::chrono::years(1)) return std::nullopt;
  return time;
}

bool is_likely_id(Id id, const Layout& layout, WallTime now) {
  const WallTime time = start_of(layout, tick_of(layout, id));
  if (!holds(layout, id) || !is_plausible(time, now, oldest_likely_id) ||
      is_too_small(id, time, layout, now) || is_compact_time(id.value())) {
    return false;
  }
  const auto unix_time = as_unix_time(id, now);
  return !unix_time || std::chrono::abs(*unix_time - now) >=
                           std::min<WallTime::duration>(std::chrono::abs(time - now), 30 * 24h);
}

bool is_likely_id(const FoundId& id, const Layout& layout, WallTime now) {
  if (id.format->uses_layout) return is_likely_id(Id(id.words[0]), layout, now);
  DecodedId decoded;
  return id.format->decode_found(id, layout, decoded) &&
         is_plausible(decoded.time, now, oldest_likely_id);
}

}  // namespace oncely
