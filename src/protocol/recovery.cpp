#include "protocol/recovery.hpp"

#include <algorithm>

#include "diagnostics/try.hpp"
#include "protocol/clock_check.hpp"
#include "protocol/record_reader.hpp"

namespace oncely {
namespace {

using std::chrono::milliseconds;

/// Returns what can be believed of a slot that is corrupt or left from an earlier namespace. A mark
/// too far ahead is dropped, since it may count another layout's ticks and bar the node for years.
Slot salvage(std::string_view bytes, const Namespace& space, WallTime now) {
  RecordReader record(bytes);
  const WallTime furthest =
      now + Namespace::longest_lease + Namespace::largest_drift + 3 * clock_tolerance;
  const auto most = static_cast<std::int64_t>(tick_from(space.layout, furthest).count);
  return {space.identity,
          Tick{static_cast<std::uint64_t>(record.number("mark", 0, most))},
          record.number("writes", 0, RecordReader::largest - 1),
          WallTime(milliseconds(record.number("recovered_ms", 0, RecordReader::largest - 1))),
          {}};
}

}  // namespace

Result<void> check_operators_clock(const StoreState& store, const Namespace& space,
                                   const NamespaceLocation& location, BootTime sent, Now now) {
  return check_clock({{}, store}, space, location, "", sent, now);
}

Floor recovered_floor(Floor floor, const Namespace& space, const StoreState& store, WallTime now,
                      bool force, const FreshToken& fresh_token) {
  if (!force && store.clock) now = std::max(now, *store.clock + store.clock_step);
  // Only a wrong clock can have put the floor this far ahead, so `force` discards it.
  if (force && floor.time > now + longest_floor_wait(space)) floor.time = {};
  floor.loss = fresh_token();
  return raised(floor, space, now);
}

Result<Counter> recovered_counter(const Snapshot& seen, std::string_view name,
                                  const Namespace& space, const NamespaceLocation& location,
                                  const Floor& floor, bool force) {
  Counter counter = after_loss(TRY(any_counter_in(seen, name, space, location)), name, floor, {});
  counter.frozen = counter.frozen || force;
  // The record must change in any case, or a write from before the restore could still match it.
  ++counter.writes;
  return counter;
}

Result<Slot> recovered_slot(const Snapshot& seen, std::uint32_t node, const Namespace& space,
                            const NamespaceLocation& location, WallTime now, bool stamp) {
  const auto old = slot_in(seen, node, space, location);
  if (!old && old.error().code() == ErrorCode::format_too_new) return old.error();
  Slot slot = old ? *old : salvage(seen.find(slot_key(node)).value(), space, now);
  const Tick safe = tick_from(space.layout, now + floor_distance(space));
  slot.mark = std::min(std::max(slot.mark, safe), end_tick(space.layout));
  if (stamp) {
    // The stamp must rise, because a holder reacts only to a later stamp than the one it knows.
    slot.recovered = std::max(now, slot.recovered + milliseconds(1));
    slot.holder.reset();
  }
  ++slot.writes;
  return slot;
}

}  // namespace oncely
