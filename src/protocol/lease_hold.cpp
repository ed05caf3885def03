// This part of the lease protocol renews a node and releases it.

#include <fmt/core.h>

#include <algorithm>

#include "protocol/clock_check.hpp"
#include "protocol/lease.hpp"
#include "protocol/lifetime.hpp"
#include "protocol/marks.hpp"
#include "time/times.hpp"

namespace oncely {
namespace {

/// A failover soon after a change may undo it, and then only the holders know that the floor must
/// cover a longer lease. So for an hour they renew often enough to tell before any floor passes.
std::chrono::microseconds renewal_period(const Namespace& space, WallTime now) {
  const std::chrono::microseconds usual = std::chrono::microseconds(space.lease) / 3;
  const bool fresh = now - space.changed < std::chrono::hours(1);
  return fresh ? std::min<std::chrono::microseconds>(usual, clock_tolerance) : usual;
}

}  // namespace

void Lease::hold(Tenure& tenure) {
  // A renewal records our offset from the store's clock, so measure it again if our clock stepped.
  if (phase_ == Phase::resting && !first_unused_ && clock_.stepped(now_)) tenure.current.reset();
  if (!tenure.current) return read(Phase::rereading, {{slot_key(grant_.node)}, true});
  Slot desired = tenure.current->slot;
  Holder self = reporting(tenure.self);
  forget_unused_from(desired, self.from);
  // After a loss the slot's count of writes is behind our own, so take the higher of the two.
  desired.writes = std::max(desired.writes, tenure.acknowledged.writes) + 1;
  if (first_unused_) {
    // A release never lowers the mark below `from`, because earlier holders were promised those
    // ticks. Nor does it go below the clock: if this process was resumed late from a snapshot, its
    // twin has used the ticks up to now.
    desired.mark =
        std::max(self.from, std::min(std::max(*first_unused_, tick_now()), desired.mark));
    self.token.clear();
    desired.holder = self;
    return write(Phase::releasing, grant_.node, *tenure.current, std::move(desired));
  }
  if (clock_.needs_check(now_) || (clock_.disputed() && phase_ != Phase::asking_witnesses)) {
    return read(Phase::asking_witnesses, {{}, true});
  }
  desired.mark = std::max({desired.mark, tenure.acknowledged.mark, wanted_mark()});
  if (desired.spent && desired.mark > desired.spent->from) {
    return lose("its next ticks were once used by a wrong clock");
  }
  self.token += '.' + config_.fresh_token();
  // The list is bounded. If a write that has dropped off it lands, we take that write for a twin's
  // and give up the node, which is safe.
  constexpr std::size_t most_remembered = 64;
  if (tenure.sent.size() == most_remembered) tenure.sent.pop_front();
  tenure.sent.push_back(self.token);
  tenure.sent_lapsed = tenure.lapsed;
  desired.holder = self;
  write(Phase::renewing, grant_.node, *tenure.current, std::move(desired));
}

/// Makes or extends the grant, which happens nowhere else. The pending write must be durable, and
/// its reply must come from the incarnation and server where the floor was checked.
Grant Lease::acknowledge(Tenure& tenure) {
  const Namespace& space = config_.space;
  tenure.acknowledged = written_.slot;
  tenure.current = written_;
  tenure.sent.clear();
  tenure.lapsed = false;
  tenure.last_loss = floor_.floor().loss;
  tenure.store_time = {clock_.at_most(now_), sent_};
  status_.write_latency = std::chrono::ceil<std::chrono::microseconds>(now_.boot - sent_);
  if (!warned_of_end_) {
    const auto warning = lifetime_warning(space.layout, now_.wall);
    if (warning) report(EventKind::lifetime_warning, Severity::warning, *warning);
    warned_of_end_ = warning.has_value();
  }
  // The cap keeps the grant below any later floor, in case the store loses this write.
  const Tick cap = tick_from(space.layout, clock_.reached(now_) + longest_grant(space));
  grant_.until = std::max(grant_.until, std::min(written_.slot.mark, cap));
  // The deadline and the next renewal count from when the write was sent, and not from its reply,
  // because the write may have landed at once.
  const std::chrono::microseconds lease = space.lease;
  grant_.deadline = sent_ + lease * 9 / 10;
  grant_.drift_ticks = static_cast<std::uint64_t>(max_drift() / space.layout.tick());
  if (clock_.disputed() && start_of(space.layout, grant_.until) < now_.wall + lease / 2) {
    retry_later(
        EventKind::clock_untrusted,
        Error(ErrorCode::clock_untrusted,
              fmt::format("this host's clock is {} ahead of {}, which leaves too little of "
                          "the lease; set the clock (is NTP running?)",
                          format_duration(clock_.offset().value()), config_.location.registry)));
  } else {
    failures_ = 0;
    status_.trouble.reset();
    rest(sent_ + jitter_.around(renewal_period(space, now_.wall)) - now_.boot);
  }
  return grant_;
}

void Lease::on_renewal(Tenure& tenure, bool granted) {
  if (!granted) return read_again();
  if (tenure.lapsed && !tenure.sent_lapsed) {
    // The grant ran out while this write was pending. This process may have been snapshotted before
    // it sent the write, and then a twin knows the write's token. One more write, with a fresh
    // token, settles which of the two keeps the node.
    tenure.current = written_;
    return hold(tenure);
  }
  ++status_.renewals;
  if (tenure.last_loss != floor_.floor().loss) {
    report(EventKind::rolled_back, Severity::warning,
           fmt::format("{} may have lost writes, as in a failover or a restore; node {} was still "
                       "ours, so minting goes on",
                       config_.location.describe(), grant_.node));
  }
  const bool was_in_trouble = status_.trouble.has_value();
  actions_.extend = acknowledge(tenure);
  report(EventKind::renewed, was_in_trouble && !status_.trouble ? Severity::info : Severity::debug,
         "renewed the lease on node " + std::to_string(grant_.node));
}

void Lease::on_release(bool applied) {
  if (!applied) return read_again();
  report(EventKind::released, Severity::info,
         fmt::format("released node {} of {}", grant_.node, config_.location.describe()));
  tenure_.reset();
  actions_.next = Stop{};
}

}  // namespace oncely
