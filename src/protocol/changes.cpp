#include "protocol/changes.hpp"

#include <algorithm>

#include "protocol/marks.hpp"

namespace oncely {
namespace {

using std::chrono::milliseconds;

Tick first_tick_from(const Layout& layout, WallTime time) {
  return std::min(tick_from(layout, time), end_tick(layout));
}

/// Starts a ceiling on the new side that leaves as much room above `mark` as the old side has.
std::optional<Ceiling> ceiling_above(std::uint64_t mark, const Counter& source, WallTime now) {
  if (!source.ceiling) return std::nullopt;
  const std::uint64_t room = std::max(source.ceiling_at(now), source.mark) - source.mark;
  return Ceiling{source.ceiling->rate, std::min(mark + room, Counter::largest_ticket),
                 now - std::chrono::seconds(10)};
}

}  // namespace

void set_reach(Namespace& space, milliseconds lease, milliseconds max_drift, WallTime now) {
  const milliseconds before = space.reach();
  space.lease = lease;
  space.max_drift = max_drift;
  if (space.reach() >= before) return;
  space.former_reach = space.former_until > now ? std::max(space.former_reach, before) : before;
  space.former_until = Namespace::open_ended;
}

void close_former_reach(Namespace& space, WallTime now) {
  space.former_until = now + space.former_reach;
}

void reserve_slot(Slot& slot, Reservation reservation, WallTime now) {
  slot.reservation = std::move(reservation);
  stamp(slot, now);
}

void reopen(Slot& slot, const Layout& layout, WallTime time, WallTime now) {
  slot.reservation.reset();
  const Tick first = first_tick_from(layout, time);
  std::erase_if(slot.unused, [first](TickSpan span) { return span.until <= first; });
  if (!slot.unused.empty()) slot.unused.front().from = std::max(slot.unused.front().from, first);
  raise_mark(slot, first);
  erase_holder(slot, now);
}

bool free_node(Slot& slot, const Layout& layout, WallTime earliest,
               std::optional<WallTime> used_from) {
  Tick first = first_tick_from(layout, earliest);
  // The last holder with a right clock may still have a grant, so the run need not have begun yet.
  const Tick latest =
      tick_at(layout, earliest + Namespace::longest_lease + Namespace::largest_drift);
  const auto run = std::ranges::find_if(slot.unused, [&](TickSpan span) {
    const auto left = start_of(layout, span.until) - start_of(layout, std::max(first, span.from));
    return span.from <= latest && left >= std::chrono::hours(1);
  });
  if (run == slot.unused.end() && (!used_from || tick_at(layout, *used_from) >= slot.mark))
    return false;
  if (run != slot.unused.end()) first = std::max(first, run->from);
  const Tick from = run != slot.unused.end() ? run->until : tick_at(layout, used_from.value());
  if (from <= first) return false;
  const Tick until = slot.spent ? slot.spent->until : slot.mark;
  if (from < until) slot.spent = {from, until};
  slot.mark = first;
  forget_unused_from(slot, first);
  return true;
}

bool take_over(Slot& slot, const Slot& source, const Layout& layout, WallTime floor, WallTime now) {
  if (!slot.reserved_by(Reservation::by_move)) return false;
  slot.reservation = source.reserved_by(Reservation::by_move) ? std::nullopt : source.reservation;
  merge_marks(slot, source, layout);
  skip_to(slot, first_tick_from(layout, floor), layout);
  // The stamp makes an earlier holder on this side claim another node. The last holder is kept, so
  // that its IDs can still be traced.
  stamp(slot, now);
  slot.holder = source.holder;
  return true;
}

std::uint64_t default_share(const Counter& counter) {
  // Tickets that still fit a 32-bit column must go on fitting it.
  constexpr std::uint64_t largest_int32 = INT32_MAX;
  const std::uint64_t room = counter.room_under(
      counter.room_under(largest_int32) > 0 ? largest_int32 : Counter::largest_ticket);
  return std::min<std::uint64_t>(1'000'000'000'000, (room + 7) / 8);
}

Counter split_off(Counter& counter, std::uint64_t count, WallTime now) {
  Counter part = counter;
  const Block block = counter.next_block(count);
  part.limit = block.count > 0 ? block.at(block.count - 1) : counter.mark;
  part.ceiling = ceiling_above(part.mark, counter, now);
  if (counter.ceiling) {
    // The ceiling must stay a true bound on the mark, so it jumps by as much.
    const std::uint64_t base = counter.ceiling->base + (*part.limit - counter.mark);
    counter.ceiling->base = std::min(base, Counter::largest_ticket);
  }
  counter.mark = *part.limit;
  return part;
}

Counter successor_of(const Counter& source, std::uint64_t shared, WallTime now) {
  Counter counter = source;
  counter.mark = std::max(shared, std::min(source.mark, source.limit.value_or(source.mark)));
  counter.limit.reset();
  counter.ceiling = ceiling_above(counter.mark, source, now);
  return counter;
}

}  // namespace oncely
