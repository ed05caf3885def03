#include "protocol/recovery.hpp"

#include <algorithm>

#include "diagnostics/try.hpp"
#include "protocol/clock_check.hpp"
#include "protocol/marks.hpp"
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
  Slot slot = new_slot(space);
  const char* mark = record.has("true_mark") ? "true_mark" : "mark";
  slot.mark = {static_cast<std::uint64_t>(record.number(mark, 0, most))};
  slot.writes = record.number("writes", 0, RecordReader::largest - 1);
  slot.recovered =
      WallTime(milliseconds(record.number("recovered_ms", 0, RecordReader::largest - 1)));
  if (record.has("reserved_for")) {
    slot.reservation = {record.text("reserved_for"), record.text("reserved_by")};
  } else if (space.is_moving()) {
    slot.reservation = {"a move", Reservation::by_move};  // The other registry may have the node.
  }
  return slot;
}

}  // namespace

Result<void> check_operators_clock(const StoreState& store, const Namespace& space,
                                   const NamespaceLocation& location, BootTime sent, Now now) {
  return check_clock({{}, store}, space, location, "", sent, now);
}

Namespace with_every_lease(Namespace space, const Snapshot& all,
                           const NamespaceLocation& location) {
  for (const auto& [key, bytes] : all.rows) {
    const auto node = node_of(key);
    if (!node) continue;
    const auto slot = decode_slot(bytes, *node, location);
    if (slot && slot->held() && !slot->holder.value().knows_floor) {
      space.former_until = Namespace::open_ended;
    }
  }
  return space;
}

Floor recovered_floor(Floor floor, const Namespace& space, const StoreState& store, WallTime now,
                      bool force, const FreshToken& fresh_token) {
  if (!force && store.clock) now = std::max(now, *store.clock + store.clock_step);
  // Only a wrong clock can have put the floor this far ahead, so `force` discards it.
  if (force && floor.time > now + longest_floor_wait(space, floor)) floor.time = {};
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
                            const NamespaceLocation& location, WallTime now, bool stamping) {
  const auto old = slot_in(seen, node, space, location);
  if (!old && old.error().code() == ErrorCode::format_too_new) return old.error();
  Slot slot = old ? *old : salvage(seen.find(slot_key(node)).value(), space, now);
  const Tick safe =
      std::min(tick_from(space.layout, now + floor_distance(space, now)), end_tick(space.layout));
  // Nothing is known of the ticks that a corrupt slot had promised, so none counts as unused.
  old ? skip_to(slot, safe, space.layout) : raise_mark(slot, safe);
  if (stamping) erase_holder(slot, now);
  ++slot.writes;
  return slot;
}

}  // namespace oncely
