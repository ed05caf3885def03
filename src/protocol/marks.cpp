#include "protocol/marks.hpp"

#include <algorithm>

namespace oncely {
namespace {

/// Adds a run of unused ticks. Forgetting a run is always safe, so the shortest ones are dropped.
void note_unused(Slot& slot, TickSpan ticks, const Layout& layout) {
  std::vector<TickSpan>& unused = slot.unused;
  if (ticks.from >= ticks.until) return;
  if (!unused.empty() && unused.back().until == ticks.from) {
    unused.back().until = ticks.until;
    return;
  }
  if (start_of(layout, ticks.until) - start_of(layout, ticks.from) < std::chrono::hours(1)) return;
  unused.insert(std::ranges::upper_bound(unused, ticks.from, {}, &TickSpan::from), ticks);
  if (unused.size() <= Slot::most_unused) return;
  const auto length = [](TickSpan span) { return span.until.count - span.from.count; };
  unused.erase(std::ranges::min_element(unused, {}, length));
}

}  // namespace

void raise_mark(Slot& slot, Tick tick) {
  if (slot.spent && tick > slot.spent->from) {
    tick = std::max(tick, slot.spent->until);
    slot.spent.reset();
  }
  slot.mark = std::max(slot.mark, tick);
}

void skip_to(Slot& slot, Tick tick, const Layout& layout) {
  note_unused(slot, {slot.mark, slot.spent ? std::min(tick, slot.spent->from) : tick}, layout);
  if (slot.spent) note_unused(slot, {slot.spent->until, tick}, layout);
  raise_mark(slot, tick);
}

void forget_unused_from(Slot& slot, Tick tick) {
  std::erase_if(slot.unused, [tick](TickSpan span) { return span.from >= tick; });
  if (!slot.unused.empty()) slot.unused.back().until = std::min(slot.unused.back().until, tick);
}

void merge_marks(Slot& slot, const Slot& other, const Layout& layout) {
  const Tick highest = std::max(slot.mark, other.mark);
  const auto unused_of = [highest](const Slot& one) {
    std::vector<TickSpan> spans = one.unused;
    spans.push_back({one.mark, one.spent ? std::min(highest, one.spent->from) : highest});
    return spans;
  };
  const std::vector<TickSpan> ours = unused_of(slot);
  slot.unused.clear();
  for (const TickSpan one : ours) {
    for (const TickSpan two : unused_of(other)) {
      note_unused(slot, {std::max(one.from, two.from), std::min(one.until, two.until)}, layout);
    }
  }
  if (other.spent) {
    const TickSpan own = slot.spent.value_or(*other.spent);
    slot.spent = {std::min(own.from, other.spent->from), std::max(own.until, other.spent->until)};
  }
  raise_mark(slot, highest);
}

bool take_ticks(Slot& slot, TickSpan ticks, const Layout& layout, WallTime now) {
  if (slot.reservation) return false;
  const auto run = std::ranges::find_if(slot.unused, [ticks](TickSpan span) {
    return span.from <= ticks.from && ticks.until <= span.until;
  });
  if (run != slot.unused.end()) {
    const TickSpan whole = *run;
    slot.unused.erase(run);
    note_unused(slot, {whole.from, ticks.from}, layout);
    note_unused(slot, {ticks.until, whole.until}, layout);
    return true;
  }
  if (slot.held() || slot.spent || ticks.from < slot.mark) return false;
  skip_to(slot, ticks.from, layout);
  raise_mark(slot, ticks.until);
  if (slot.holder) erase_holder(slot, now);
  return true;
}

void stamp(Slot& slot, WallTime now) {
  // The stamp must rise, because a holder reacts only to a later stamp than the one it knows.
  slot.recovered = std::max(now, slot.recovered + std::chrono::milliseconds(1));
}

void erase_holder(Slot& slot, WallTime now) {
  stamp(slot, now);
  slot.holder.reset();
}

}  // namespace oncely
