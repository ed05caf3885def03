#pragma once

// Gives old rows IDs at their own times. The IDs of one backfill differ because each has its own
// position. They differ from every other ID because `take_past_ticks` has given their ticks of
// their node to this backfill alone.

#include <oncely/id.hpp>

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "os/clock_source.hpp"
#include "registry/registry.hpp"

namespace oncely {

/// Call `check` for every time, then `place` for every time in rising order, then `take` once, and
/// then `id_at` for each position. The caller does the sorting, so it can use a file for that.
class Backfill {
 public:
  Backfill(Namespace space, const NamespaceLocation& location);

  /// Fails if no ID can be given at `time`. The message names the time and the fix.
  Result<void> check(WallTime time);

  /// Returns the first unused position at or after `time`. A position is a tick and a sequence, so
  /// the rows that do not fit in a tick spill into the next.
  std::uint64_t place(WallTime time);

  /// Takes the ticks of all positions, on one node, and returns that node.
  Result<std::uint32_t> take(Registry& registry, std::optional<std::uint32_t> node,
                             std::chrono::milliseconds timeout);

  [[nodiscard]] Id id_at(std::uint64_t position) const;

  /// How far the start of an ID's tick lies after its row's time, at most.
  [[nodiscard]] std::chrono::milliseconds longest_spill() const { return longest_spill_; }

 private:
  [[nodiscard]] Tick tick_of(std::uint64_t position) const {
    return {position >> space_.layout.sequence_bits()};
  }

  Namespace space_;
  os::ClockSource clock_;
  WallTime now_;
  std::optional<std::uint64_t> first_;
  std::uint64_t last_ = 0;
  std::chrono::milliseconds longest_spill_{};
  std::optional<std::uint32_t> node_;
};

/// Does a whole backfill for `Admin::backfill`.
Result<std::vector<Id>> backfill_in_memory(Registry& registry, std::span<const WallTime> times,
                                           std::optional<std::uint32_t> node,
                                           std::chrono::milliseconds timeout);

}  // namespace oncely
