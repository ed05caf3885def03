// The lease protocol: keeping a node, losing it, and giving it back.

#include <fmt/core.h>

#include <algorithm>

#include "protocol/lease.hpp"
#include "protocol/lifetime.hpp"
#include "text/times.hpp"

namespace oncely {
namespace {

/// Whether `slot` can have come from `ours`, our last acknowledged write, by writes that were all
/// kept. We have not released, so every later holder must have begun at or above our mark.
bool descends(const Slot& slot, const Slot& ours, const std::string& token) {
  if (slot.writes < ours.writes || slot.mark < ours.mark || !slot.holder) return false;
  return slot.holder->token == token ||
         (slot.writes > ours.writes && slot.holder->from >= ours.mark);
}

/// Whether another holder began inside our grant.
bool has_rival(const Slot& slot, const Slot& ours, const Holder& self) {
  return slot.holder && slot.holder->token != self.token && slot.holder->from >= self.from &&
         slot.holder->from < ours.mark;
}

Error rolled_back(const Place& place, std::uint32_t node) {
  return {ErrorCode::registry_rolled_back,
          fmt::format("{} lost acknowledged writes to node {}, as after a restore or a failover; "
                      "new generators could repeat IDs\n  run now: oncely registry recover {}",
                      place.describe(), node, place.flags())};
}

}  // namespace

void Lease::hold(Tenure& tenure) {
  if (!tenure.current) return read(Phase::rereading, {{slot_key(tenure.node)}});
  Slot desired = tenure.current->slot;
  Holder self = reporting(tenure.self);
  ++desired.writes;
  if (first_unused_) {
    // Never below `from`: the ticks under it were promised to earlier holders.
    desired.mark = std::max(self.from, std::min(*first_unused_, desired.mark));
    self.token.clear();
    desired.holder = self;
    return write(Phase::releasing, tenure.node, *tenure.current, std::move(desired));
  }
  if (clock_needs_check()) return read(Phase::asking_witnesses, {{}, true});
  desired.mark = std::max(desired.mark, reach());
  desired.holder = self;
  write(Phase::renewing, tenure.node, *tenure.current, std::move(desired));
}

/// The pending write is durable: the only place where a grant is made.
Grant Lease::acknowledge(Tenure& tenure) {
  tenure.acknowledged = written_.slot;
  tenure.current = written_;
  failures_ = 0;
  status_.trouble.reset();
  status_.write_latency = std::chrono::ceil<std::chrono::microseconds>(now_.boot - sent_);
  if (!warned_of_end_) {
    const auto warning = lifetime_warning(config_.space.layout, now_.wall);
    if (warning) report(EventKind::lifetime_warning, Severity::warning, *warning);
    warned_of_end_ = warning.has_value();
  }
  // Both count from before the send, since the write may have landed at once.
  const std::chrono::microseconds lease = config_.space.lease;
  rest(sent_ + jitter_.around(lease / 3) - now_.boot);
  return {tenure.node, tenure.self.from, tenure.acknowledged.mark, sent_ + lease * 9 / 10};
}

void Lease::on_renewal(Tenure& tenure, bool applied) {
  if (!applied) return doubt(tenure);
  ++status_.renewals;
  report(EventKind::renewed, status_.trouble ? Severity::info : Severity::debug,
         "renewed the lease on node " + std::to_string(tenure.node));
  actions_.extend = acknowledge(tenure);
}

/// A CAS met another value. Read it: at once the first time, and after a pause from then on.
void Lease::doubt(Tenure& tenure) {
  tenure.current.reset();
  if (++failures_ == 1) return proceed();
  rest(jitter_.backoff(failures_, config_.space.lease / 15));
}

void Lease::on_own_slot(Tenure& tenure, const Snapshot& snapshot) {
  const auto slot = slot_in(snapshot, tenure.node, config_.space, config_.place);
  if (!slot) return retry_later(EventKind::registry_failed, slot.error());
  const Version seen{*slot, snapshot.find(slot_key(tenure.node))};
  const bool intact = descends(*slot, tenure.acknowledged, tenure.self.token);
  if (intact && !tenure.rolled_back && slot->holder.value().token == tenure.self.token) {
    tenure.current = seen;  // perhaps our own late write; the next CAS makes it count
    return hold(tenure);
  }
  if (has_rival(*slot, tenure.acknowledged, tenure.self)) {
    // Lost writes let it claim ticks of our grant. Each further ID of ours could be one of its.
    actions_.extend = Grant{tenure.node, tenure.self.from, tenure.acknowledged.mark, now_.boot};
  }
  if (first_unused_) {
    actions_.next = Stop{};
  } else if (slot->recovered > tenure.acknowledged.recovered) {
    lose("`registry recover` quarantined it");
  } else if (tenure.rolled_back) {
    retry_later(EventKind::rolled_back, rolled_back(config_.place, tenure.node));
  } else if (intact) {
    lose(describe(slot->holder.value()) + " took it after the lease ran out");
  } else {
    // Either writes were lost or this read was stale. A CAS cannot be stale, so one settles it,
    // and it puts our mark back meanwhile.
    Slot repaired = *slot;
    repaired.mark = std::max(slot->mark, tenure.acknowledged.mark);
    write(Phase::confirming_rollback, tenure.node, seen, std::move(repaired));
  }
}

void Lease::on_rollback(Tenure& tenure, bool confirmed) {
  if (!confirmed) return doubt(tenure);
  tenure.rolled_back = true;
  retry_later(EventKind::rolled_back, rolled_back(config_.place, tenure.node));
}

/// The old grant stays valid to its end: its ticks were promised to us, whoever holds the slot now.
void Lease::lose(const std::string& why) {
  report(EventKind::node_lost, Severity::warning,
         fmt::format("lost node {} of {}: {}; claiming another", tenure_.value().node,
                     config_.place.describe(), why));
  tenure_.reset();
  clock_checked_.reset();
  status_.trouble.reset();
  failures_ = 0;
  read_page();
}

void Lease::on_release(Tenure& tenure, bool applied) {
  if (!applied) return doubt(tenure);
  report(EventKind::released, Severity::info,
         fmt::format("released node {} of {} at {}", tenure.node, config_.place.describe(),
                     format_time(start_of(config_.space.layout, written_.slot.mark))));
  tenure_.reset();
  actions_.next = Stop{};
}

}  // namespace oncely
