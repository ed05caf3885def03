#pragma once

#include <oncely/result.hpp>
#include <oncely/time.hpp>

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

namespace oncely {

/// Writes how far a zone is ahead of UTC, as in +08:00.
std::string format_offset(std::chrono::milliseconds offset);

/// A time zone: UTC, a fixed offset, or a named zone of the host's time zone database.
///
/// A *local time* here is what a zone's clocks show, held in a WallTime as if that were UTC.
class Zone {
 public:
  Zone() = default;
  explicit Zone(std::chrono::milliseconds offset);

  /// Reads UTC, an offset such as +08:00 or -05, or a name such as Europe/Berlin in any case.
  static Result<Zone> parse(std::string_view text);

  [[nodiscard]] const std::string& name() const { return name_; }

  /// How far the zone's clocks are ahead of UTC at `time`.
  [[nodiscard]] std::chrono::milliseconds offset_at(WallTime time) const;

  /// Returns the time at which the zone's clocks show `local`. If a change of the clocks skips or
  /// doubles it, the error names the two times that may be meant.
  [[nodiscard]] Result<WallTime> time_of(WallTime local) const;

  /// Returns the start of the day of a local midnight, even if the clocks change at that moment.
  [[nodiscard]] WallTime start_of_day(WallTime midnight) const;

  /// Writes RFC 3339 with milliseconds and the zone's offset, which is Z in UTC.
  [[nodiscard]] std::string format(WallTime time) const;

 private:
  struct Rules;

  std::string name_ = "UTC";
  std::chrono::milliseconds offset_{};
  std::shared_ptr<const Rules> rules_;  // It is null unless the zone is a named one.
};

}  // namespace oncely
