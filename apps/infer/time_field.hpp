#pragma once

// The model behind every step: a row's time is the epoch, plus its ID's ticks, plus noise. The
// noise comes from late commits and rounding, and a wrong row can lie anywhere.

#include <oncely/layout.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "infer/row_store.hpp"

namespace oncely::infer {

/// Where an ID keeps its time.
struct TimeField {
  std::int64_t tick = 1;  ///< In milliseconds.
  int shift = 0;

  static TimeField of(const Layout& layout) { return {layout.tick().count(), layout.time_shift()}; }

  /// The milliseconds that pass while the ID grows by 1. A tick of twice the length, one bit higher
  /// up, has the same rate.
  [[nodiscard]] double rate() const { return std::ldexp(static_cast<double>(tick), -shift); }

  /// The epoch, if this row had no noise. A double holds any real time in milliseconds exactly.
  [[nodiscard]] double epoch_of(const Row& row) const {
    return static_cast<double>(row.time) -
           static_cast<double>(row.id >> shift) * static_cast<double>(tick);
  }

  friend bool operator==(const TimeField&, const TimeField&) = default;
};

/// Returns `value(row)` for each row, in rising order.
template <typename Value>
std::vector<double> sorted_values(std::span<const Row> rows, Value value) {
  std::vector<double> values(rows.size());
  std::ranges::transform(rows, values.begin(), value);
  std::ranges::sort(values);
  return values;
}

inline double quantile(std::span<const double> sorted, double share) {
  return sorted[static_cast<std::size_t>(
      std::lround(share * static_cast<double>(sorted.size() - 1)))];
}

/// Returns the third of the values that lie closest together. It takes only a third, so that it
/// finds one cluster even where summer time has split the rows into two.
inline std::span<const double> densest_third(std::span<const double> sorted) {
  const std::size_t size = std::min(sorted.size(), sorted.size() / 3 + 2);
  std::size_t best = 0;
  for (std::size_t i = 1; i + size <= sorted.size(); ++i) {
    if (sorted[i + size - 1] - sorted[i] < sorted[best + size - 1] - sorted[best]) best = i;
  }
  return sorted.subspan(best, size);
}

inline double width(std::span<const double> sorted) { return sorted.back() - sorted.front(); }

/// Returns the values from `least` to `most`, both included.
inline std::span<const double> between(std::span<const double> sorted, double least, double most) {
  return {std::ranges::lower_bound(sorted, least), std::ranges::upper_bound(sorted, most)};
}

inline std::uint64_t low_bits(int count) { return (std::uint64_t{1} << count) - 1; }

/// The presets that can be inferred. A time field is taken to reach up to an ID's highest bit.
inline std::vector<std::string_view> presets_with_time_first() {
  std::vector<std::string_view> names = Layout::presets();
  std::erase_if(names, [](std::string_view name) { return !Layout::parse(name)->sorts_by_time(); });
  return names;
}

}  // namespace oncely::infer
