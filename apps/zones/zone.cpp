// This is the only file that includes Abseil, which reads the time zone database.

#include "zones/zone.hpp"

#include <absl/time/time.h>
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <optional>

#include "diagnostics/reporting.hpp"
#include "os/host.hpp"
#include "text/strings.hpp"
#include "time/times.hpp"

namespace oncely {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;
namespace fs = std::filesystem;

/// Returns a zone's name as the database spells it. Abseil would open any path that it is given,
/// and keeps every name for ever, so a caller's text must first match the folder's own entries.
std::optional<std::string> name_in(const fs::path& folder, std::string_view name) {
  constexpr std::size_t most_parts = 3;
  const auto parts = split(name, '/');
  if (parts.size() > most_parts) return std::nullopt;
  fs::path found;
  for (const std::string_view part : parts) {
    std::error_code unreadable;
    const auto entry = std::find_if(fs::directory_iterator(folder / found, unreadable), {},
                                    [wanted = lower(part)](const fs::directory_entry& other) {
                                      return lower(other.path().filename().string()) == wanted;
                                    });
    if (entry == fs::directory_iterator()) return std::nullopt;
    found /= entry->path().filename();
  }
  return found.string();
}

WallTime wall_time(absl::Time time) { return WallTime(milliseconds(absl::ToUnixMillis(time))); }

absl::Time abseil_time(WallTime time) {
  return absl::FromUnixMillis(time.time_since_epoch().count());
}

}  // namespace

std::string format_offset(milliseconds offset) {
  const auto minutes = std::chrono::abs(offset) / 1min;
  return fmt::format("{}{:02}:{:02}", offset < 0ms ? '-' : '+', minutes / 60, minutes % 60);
}

struct Zone::Rules {
  absl::TimeZone zone;

  [[nodiscard]] absl::TimeZone::TimeInfo look_up(WallTime local) const {
    return zone.At(absl::ToCivilSecond(abseil_time(local), absl::UTCTimeZone()));
  }
};

Zone::Zone(milliseconds offset)
    : name_(offset == 0ms ? "UTC" : format_offset(offset)), offset_(offset) {}

Result<Zone> Zone::parse(std::string_view text) {
  text = trim(text);
  const auto fixed = parse_calendar_time("1970-01-01 00:00 " + std::string(text));
  if (fixed && fixed->offset) return Zone(*fixed->offset);
  // An abbreviation such as CST or IST stands for several zones, and CET may or may not be meant to
  // include summer time.
  if (!mentions(text, "/")) {
    const bool abbreviated =
        text.size() <= 5 && std::ranges::all_of(text, [](char c) { return c >= 'A' && c <= 'Z'; });
    return bad_argument(in_quotes(text) +
                        (abbreviated && !text.empty()
                             ? " is no time zone, since abbreviations are ambiguous"
                             : " is no time zone") +
                        "; write a name such as Europe/Berlin, an offset such as +08:00, or UTC");
  }
  const fs::path folder = os::environment("TZDIR").value_or("/usr/share/zoneinfo");
  const auto name = name_in(folder, text);
  Rules rules;
  if (!name || !absl::LoadTimeZone(*name, &rules.zone)) {
    return bad_argument(
        name_in(folder, "Etc/UTC")
            ? in_quotes(text) +
                  " is no time zone; write a name such as Europe/Berlin or America/New_York"
            : fmt::format("the zone {} needs the time zone database, which is not in {}; install "
                          "the package tzdata, or write an offset such as +08:00",
                          in_quotes(text), printable(folder.string())));
  }
  Zone zone;
  zone.name_ = *name;
  zone.rules_ = std::make_shared<Rules>(rules);
  return zone;
}

milliseconds Zone::offset_at(WallTime time) const {
  return rules_ ? std::chrono::seconds(rules_->zone.At(abseil_time(time)).offset) : offset_;
}

Result<WallTime> Zone::time_of(WallTime local) const {
  if (!rules_) return local - offset_;
  const auto found = rules_->look_up(local);
  const milliseconds fraction = local - std::chrono::floor<std::chrono::seconds>(local);
  const WallTime one = wall_time(found.pre) + fraction;
  if (found.kind == absl::TimeZone::TimeInfo::UNIQUE) return one;
  const WallTime other = wall_time(found.post) + fraction;
  const std::string shown = format_time(local);
  return bad_argument(
      fmt::format("the clocks of {} {} {} on {}, because they change then; write {} or {}", name_,
                  found.kind == absl::TimeZone::TimeInfo::SKIPPED ? "skip" : "repeat",
                  shown.substr(shown.find('T') + 1, 5), shown.substr(0, shown.find('T')),
                  format(std::min(one, other)), format(std::max(one, other))));
}

WallTime Zone::start_of_day(WallTime midnight) const {
  if (!rules_) return midnight - offset_;
  const auto found = rules_->look_up(midnight);
  return wall_time(found.kind == absl::TimeZone::TimeInfo::SKIPPED ? found.trans : found.pre);
}

std::string Zone::format(WallTime time) const {
  if (!rules_ && offset_ == 0ms) return format_time(time);
  // RFC 3339 cannot write the seconds that some offsets had long ago.
  const auto offset = std::chrono::duration_cast<std::chrono::minutes>(offset_at(time));
  std::string text = format_time(time + offset);
  text.pop_back();
  return text + format_offset(offset);
}

}  // namespace oncely
