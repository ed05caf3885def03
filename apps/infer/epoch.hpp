#pragma once

// The third step. Commits are late but seldom early, so the epoch lies near the lowest values that
// `TimeField::epoch_of` gives. A zone's offset moves all of those values alike, and can be told
// from another epoch only if taking it away leaves an epoch that is known.

#include <cstdint>
#include <span>

#include "infer/time_field.hpp"

namespace oncely::infer {

/// What is known of the time column.
struct TimeColumn {
  double resolution = 1;  ///< The step of the times, in milliseconds.
  bool zoned = false;     ///< Each time names its zone.
  bool vouched = false;   ///< The user has named the zone, so no offset is looked for.
};

/// Every time here is in Unix milliseconds.
struct EpochFit {
  enum class Basis : std::uint8_t {
    preset,        ///< The epoch is a preset's.
    midnight,      ///< It is a midnight in UTC.
    quarter_hour,  ///< It is a whole quarter of an hour, as a midnight in another zone is.
    estimate
  };

  std::int64_t epoch = 0;
  Basis basis = Basis::estimate;
  std::int64_t earliest = 0;  ///< The epoch lies from here to `latest`, if `zone` is right.
  std::int64_t latest = 0;
  std::int64_t zone = 0;  ///< How far the column's times are ahead of UTC.
  bool zone_sure = false;
  bool summer_time = false;  ///< Some times are an hour further ahead.
  /// A row fits if its `epoch_of` lies from here to `highest_fit`.
  double lowest_fit = 0;
  double highest_fit = 0;

  /// Whether the times are fine and prompt enough to give the epoch to a few minutes.
  [[nodiscard]] bool narrow() const { return latest - earliest <= 300'000; }
};

/// `rows` must not be empty.
EpochFit fit_epoch(std::span<const Row> rows, TimeField field, const TimeColumn& column);

}  // namespace oncely::infer
