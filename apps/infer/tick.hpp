#pragma once

// The second step. A tick of 2 ms at bit 23 has the same rate as one of 1 ms at bit 22, so only the
// bits can tell where the time ends. A bit of the time is as random as a coin, and is independent
// of the bits below it. The highest bit of a node or a sequence seldom is.

#include <optional>
#include <span>

#include "infer/time_field.hpp"

namespace oncely::infer {

struct TickFit {
  TimeField field;
  /// If this is set, the rows would look the same with this other field.
  std::optional<TimeField> rival{};
};

/// Returns the position above the highest of the bits `[from, until)` that is clearly no part of a
/// time, or `from` if each of them may be. `rows` are in the order of their IDs.
int lowest_time_bit(std::span<const Row> rows, int from, int until);

/// Chooses among the fields that have the rate of `odd`, whose tick is odd. `preset` is the field
/// of a preset that fits the times, if any does. Returns nothing if no layout has such a field.
std::optional<TickFit> fit_tick(std::span<const Row> rows, TimeField odd,
                                std::optional<TimeField> preset);

}  // namespace oncely::infer
