#include "protocol/clock_check.hpp"

#include <fmt/core.h>

#include "time/times.hpp"

namespace oncely {
namespace {

using std::chrono::milliseconds;

milliseconds between(BootTime earlier, BootTime later) {
  return std::chrono::ceil<milliseconds>(later - earlier);
}

struct Votes {
  int live = 0;
  int agreeing = 0;
};

/// A live holder's report is at most one lease old, plus the time that this read took.
bool is_recent(milliseconds age, const Namespace& space, BootTime sent, Now now) {
  return age >= -clock_tolerance && age <= space.lease + between(sent, now.boot) + clock_tolerance;
}

/// Returns whether a holder's last report sides with this host's clock against the registry's.
bool vouches(const Holder& holder, const Snapshot& snapshot, const Namespace& space, BootTime sent,
             Now now) {
  const auto recent = [&](milliseconds age) { return is_recent(age, space, sent, now); };
  if (!recent(now.wall - holder.clock)) return false;
  if (!snapshot.store.clock || !holder.clock_offset) return true;
  // The test of age alone would pass a clock that is a whole lease ahead. Comparing the two offsets
  // from the registry's clock is exact, unless that clock has jumped since the report.
  if (!recent(*snapshot.store.clock - (holder.clock - *holder.clock_offset))) return true;
  const milliseconds ours = clock_offset(*snapshot.store.clock, sent, now);
  return std::chrono::abs(*holder.clock_offset) > clock_tolerance &&
         std::chrono::abs(*holder.clock_offset - ours) <= clock_tolerance;
}

Votes ask_holders(const Snapshot& snapshot, const Namespace& space,
                  const NamespaceLocation& location, std::string_view own_claim, BootTime sent,
                  Now now) {
  Votes votes;
  for (const auto& [key, bytes] : snapshot.rows) {
    const auto node = node_of(key);
    if (!node) continue;
    const auto slot = slot_in(snapshot, *node, space, location);
    if (!slot || !slot->held() || claim_of(*slot->holder) == own_claim) continue;
    // The registry's clock can also show that a holder is live. By its own clock alone, a host that
    // is a lease ahead would take every holder that disagrees with it for dead.
    const auto& clock = snapshot.store.clock;
    const bool live_by_registry = clock && slot->mark > tick_at(space.layout, *clock) &&
                                  is_recent(*clock - slot->holder->clock, space, sent, now);
    if (!live_by_registry && slot->mark <= tick_at(space.layout, now.wall)) continue;
    ++votes.live;
    if (vouches(*slot->holder, snapshot, space, sent, now)) ++votes.agreeing;
  }
  return votes;
}

}  // namespace

milliseconds clock_offset(WallTime registry_clock, BootTime sent, Now now) {
  return now.wall - between(sent, now.boot) / 2 - registry_clock;
}

bool registry_agrees(const StoreState& store, BootTime sent, Now now) {
  return store.clock && std::chrono::abs(clock_offset(*store.clock, sent, now)) <=
                            clock_tolerance + between(sent, now.boot) / 2;
}

Result<void> check_clock(const Snapshot& snapshot, const Namespace& space,
                         const NamespaceLocation& location, std::string_view own_claim,
                         BootTime sent, Now now) {
  if (registry_agrees(snapshot.store, sent, now)) return {};
  const Votes votes = ask_holders(snapshot, space, location, own_claim, sent, now);
  if (votes.agreeing * 2 > votes.live) return {};
  std::string registry = fmt::format("{} does not tell its time", location.registry);
  if (snapshot.store.clock) {
    const milliseconds offset = clock_offset(*snapshot.store.clock, sent, now);
    registry = fmt::format("that is {} {} {}", format_duration(std::chrono::abs(offset)),
                           offset.count() > 0 ? "ahead of" : "behind", location.registry);
  }
  return Error(
      ErrorCode::clock_untrusted,
      fmt::format("this host's clock says {}; {}, and {} of {} live holders agree with it\n"
                  "  set the clock (is NTP running?); if it is the registry's that is "
                  "wrong, pass --no-clock-check (--force to init and recover)",
                  format_time(now.wall), registry, votes.agreeing, votes.live));
}

bool clock_moved(Now earlier, Now now, milliseconds limit) {
  return std::chrono::abs(now.wall - earlier.wall - between(earlier.boot, now.boot)) > limit;
}

}  // namespace oncely
