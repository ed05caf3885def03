#include "tables/time_cell.hpp"
#include "target.hpp"
#include "text/strings.hpp"
#include "zones/zoned_time.hpp"

namespace oncely::fuzz {
namespace {

using namespace std::chrono_literals;

void check(std::string_view text) {
  constexpr WallTime now(1'775'174'400'000ms);
  if (const auto duration = parse_duration(text)) {
    require(*duration >= 0ms && *duration <= std::chrono::years(1000), "a duration is in range");
    require(parse_duration(std::to_string(duration->count()) + "ms").value() == *duration,
            "a duration reads back from its milliseconds");
    require(parse_time("-" + std::string(text), now).value() == now - *duration,
            "a minus sign counts back from now");
    require(!format_duration(*duration).empty(), "any duration can be shown");
  }
  const auto time = parse_time(text, now);
  if (const auto fixed = parse_fixed_time(text)) {
    require(time && *time == *fixed, "a fixed time does not depend on now");
  }
  if (const auto cell = parse_time_cell(text, Zone())) {
    require(parse_time_cell(text, Zone(1h)).value().time == cell->time - (cell->zoned ? 0h : 1h),
            "a zone moves only the times that name none");
  }
  const auto zoned = parse_zoned_time(text, Zone(), now);
  if (!time) return;
  require(zoned ? *zoned == *time : mentions(zoned.error().message(), "is ambiguous"),
          "a time that needs no zone's name is read as without zones");
  const std::string shown = format_time(*time);
  constexpr std::chrono::sys_days first(std::chrono::year(0) / 1 / 1);
  constexpr std::chrono::sys_days last(std::chrono::year(32767) / 12 / 31);
  if (*time < first || *time > last) return;
  require(parse_fixed_time(shown).value() == *time, "a time reads back from its own text");
}

const Target target("times", check,
                    {"250ms", "1h30m", "1.5 s", "52000w", "now-2d", "+70s", "2026-04-03",
                     "2024-02-29T23:59:60,123456789+05:30", "2026-04-03 14:30 +0000 UTC",
                     "32767-12-31t23:59z", "1775174400.25", "@281474976710655", "03/04/2026",
                     "yesterday 14:00 Europe/Berlin", "2026-10-25T02:30[Europe/Berlin]"});

}  // namespace
}  // namespace oncely::fuzz
