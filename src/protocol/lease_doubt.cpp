// This part of the lease protocol judges a holder's slot after a conflict or an unknown outcome.
// The slot may show our own late write, a twin's write, a successor's claim, or an old value that a
// loss brought back. A twin is a copy of this process that was resumed from a snapshot.

#include <fmt/core.h>

#include <algorithm>

#include "protocol/clock_check.hpp"
#include "protocol/lease.hpp"
#include "protocol/marks.hpp"
#include "text/strings.hpp"

namespace oncely {
namespace {

bool under_claim(const Slot& slot, const Holder& self) {
  return slot.holder && claim_of(*slot.holder) == self.token;
}

/// Returns whether `slot` can follow from `ours`, our last acknowledged write, with no write lost.
/// We have not released the node, so every later holder must have begun at or above our mark.
bool descends(const Slot& slot, const Slot& ours, const Holder& self) {
  if (slot.mark < ours.mark || !slot.holder) return false;
  if (slot.writes <= ours.writes) return slot.holder->token == ours.holder.value().token;
  return under_claim(slot, self) || slot.holder->from >= ours.mark;
}

bool has_later_holder(const Slot& slot, const Holder& self) {
  return slot.holder && !under_claim(slot, self) && slot.holder->from >= self.from;
}

/// Returns whether another holder began inside our grant.
bool has_rival(const Slot& slot, const Slot& ours, const Holder& self) {
  return has_later_holder(slot, self) && slot.holder->from < ours.mark;
}

}  // namespace

bool Lease::written_by_twin(const Tenure& tenure, const Slot& slot) const {
  const Slot& ours = tenure.acknowledged;
  if (slot.writes <= ours.writes) return false;
  if (under_claim(slot, tenure.self)) {
    // An operator's command may rewrite a slot and keep its holder as it is. So a later write that
    // still has our last token is a twin's only if the holder's clock has changed.
    const Holder& last = ours.holder.value();
    if (slot.holder->token == last.token) return slot.holder->clock != last.clock;
    return std::find(tenure.sent.begin(), tenure.sent.end(), slot.holder->token) ==
           tenure.sent.end();
  }
  if (!has_rival(slot, ours, tenure.self)) return false;
  // A twin that released the node lowered the mark, and left our `from` in the slot. Others may
  // have claimed the node since then, but a loss would look the same. While our grant lasts, we
  // blame a loss, which is the more careful guess. A client's request is the exception, because it
  // may arrive after the client's own release.
  return slot.holder->from == tenure.self.from ||
         ((tenure.lapsed || tenure.resumed) && slot.writes > ours.writes + 1);
}

void Lease::on_own_slot(Tenure& tenure, const Snapshot& snapshot) {
  const auto slot = slot_in(snapshot, grant_.node, config_.space, config_.location);
  if (!slot) return lose(slot.error().what());
  const Slot& ours = tenure.acknowledged;
  if (tenure.resumed && written_by_twin(tenure, *slot)) {
    // A lost reply is far likelier than a twin, and it leaves the client's last grant good.
    if (!under_claim(*slot, tenure.self)) fence();
    return lose("its slot has changed since the client's receipt, as after a lost reply");
  }
  if (written_by_twin(tenure, *slot)) {
    fence();
    return lose("a copy of this process wrote to it, as when a snapshot is resumed");
  }
  // Lost writes have let a rival claim ticks of our grant, so any further ID could be a repeat.
  if (has_rival(*slot, ours, tenure.self)) fence();
  if (slot->reservation) return lose("it was reserved for " + in_quotes(slot->reservation->name));
  if (slot->recovered > ours.recovered) {
    return lose("`registry recover` or another command quarantined it");
  }
  if (!contains(config_.space.nodes, grant_.node)) return lose("the namespace no longer owns it");
  if (const auto usable = nodes(); !first_unused_ && !(usable && contains(*usable, grant_.node)))
    return lose("this instance of the service does not give it to clients");
  const bool intact = descends(*slot, ours, tenure.self);
  if (intact && !under_claim(*slot, tenure.self)) {
    return lose(describe(slot->holder.value()) + " took it after the lease ran out");
  }
  if (snapshot.reserved.contains(grant_.node)) {
    return lose("a process with another state folder took it after the lease ran out");
  }
  // Our renewal landed, and the grant has ended since. If this process was snapshotted during that
  // write, a twin got the acknowledgement and may have used the new ticks, so we must not.
  if (intact && slot->writes > ours.writes && tenure.lapsed) {
    return lose("the lease ran out while the outcome of a renewal was unknown");
  }
  const Version seen{*slot, snapshot.find(slot_key(grant_.node))};
  if (tenure.last_loss != floor_.floor().loss) return after_loss(tenure, seen);
  if (intact) {
    tenure.current = seen;  // This may be our late write, which grants nothing until a new CAS.
    return hold(tenure);
  }
  if (first_unused_) return lose("its slot has changed");
  // The slot has gone back, so either the store hides a loss or this read was stale. A CAS cannot
  // be stale, so it tells the two apart. If the loss is real, the CAS also puts our mark back.
  Slot repaired = *slot;
  raise_mark(repaired, ours.mark);
  write(Phase::confirming_rollback, grant_.node, seen, std::move(repaired));
}

/// Decides whether we keep our node after a loss. A node that was not released is taken only once
/// the store's clock has passed its mark, and after a loss only once that clock has passed the
/// floor. So if no server's clock can have reached the end of our grant, no lost write gave our
/// node away, and we may write our slot again.
void Lease::after_loss(Tenure& tenure, const Version& seen) {
  using std::chrono::milliseconds;
  const auto since = std::chrono::ceil<milliseconds>(now_.boot - tenure.store_time.boot);
  const WallTime latest = std::max(clock_.at_most(now_), tenure.store_time.wall + since);
  // The margin is small enough that a holder whose deadline has not passed keeps its node.
  const auto margin = std::min<milliseconds>(clock_tolerance, config_.space.lease / 10);
  const bool safely_ahead = start_of(config_.space.layout, grant_.until) > latest + margin;
  if (first_unused_ || !safely_ahead || has_later_holder(seen.slot, tenure.self)) {
    return lose(
        "its lease ran out during a failover or a restore, so another holder's record may be lost");
  }
  tenure.current = seen;
  hold(tenure);
}

void Lease::on_rollback(bool confirmed) {
  if (!confirmed) return read_again();
  report(EventKind::rolled_back, Severity::error,
         fmt::format("{} lost acknowledged writes to node {} and did not show it. The floor is now "
                     "raised, but generators that started since the loss may have repeated IDs\n"
                     "  after such a restore, run first: oncely registry recover {}",
                     config_.location.describe(), grant_.node, flags_for(config_.location)));
  floor_.witness_loss();
  proceed();
}

/// Gives up the node, and claims another unless the word is sealed. An old grant that is not fenced
/// stays valid to its end, because its ticks were promised to us whoever holds the slot now.
void Lease::lose(const std::string& why) {
  if (!first_unused_) {
    report(EventKind::node_lost, Severity::warning,
           fmt::format("lost node {} of {}: {}; claiming another", grant_.node,
                       config_.location.describe(), why));
  }
  tenure_.reset();
  clock_.forget_check();
  status_.trouble.reset();
  failures_ = 0;
  proceed();
}

}  // namespace oncely
