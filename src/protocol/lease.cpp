#include "protocol/lease.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "protocol/advice.hpp"
#include "protocol/clock_check.hpp"
#include "time/times.hpp"

namespace oncely {

using namespace std::chrono_literals;

Lease::Lease(Config config)
    : config_(std::move(config)), jitter_(config_.seed), clock_(config_.check_clock) {
  join(config_.space);
}

void Lease::join(Namespace space) {
  config_.space = std::move(space);
  stored_space_ = config_.space;
  namespace_bytes_ = encode(config_.space);
  floor_ = {};
  tenure_.reset();
  status_.trouble.reset();
  search_ = {config_.first_probe % node_count()};
}

Lease::Actions Lease::step(const Input& input, Now now) {
  now_ = now;
  const Grant before = grant_;
  if (tenure_ && tick_now() >= grant_.until) tenure_->lapsed = true;
  if (std::holds_alternative<Wake>(input)) {
    on_wake();
  } else if (const auto* sealed = std::get_if<Sealed>(&input)) {
    first_unused_ = sealed->first_unused;
    failures_ = 0;
    proceed();
  } else if (const auto* snapshot = std::get_if<Result<Snapshot>>(&input)) {
    if (*snapshot) {
      on_snapshot(**snapshot);
    } else {
      retry_later(EventKind::registry_failed, snapshot->error());
    }
  } else if (const auto& written = std::get<Result<Written>>(input); written) {
    on_written(*written);
  } else {
    // The outcome is unknown. A claim is abandoned; a held slot must be read before the next CAS.
    if (tenure_) tenure_->current.reset();
    retry_later(EventKind::registry_failed, written.error());
  }
  status_.clock_offset = clock_.offset();
  check_grant(input, before);
  return std::exchange(actions_, {});
}

void Lease::on_wake() {
  // If the wall clock has stepped forward, the grant ends before the renewal is due, so renew now.
  const bool outrun =
      tenure_ && !status_.trouble && wanted_mark() > tenure_->acknowledged.mark &&
      tick_at(config_.space.layout, now_.wall + max_drift()) >= tenure_->acknowledged.mark;
  if (now_.boot < wake_at_ && !outrun) {
    actions_.next = Sleep{wake_at_};
  } else {
    proceed();
  }
}

void Lease::on_snapshot(const Snapshot& snapshot) {
  clock_.note(snapshot.store, sent_, now_);
  if (const auto same = check_namespace(snapshot); !same) {
    // Stop minting, because a namespace that is created again knows nothing of our grant. One that
    // has moved has taken our mark along, so the grant may be used to its end.
    const bool moved = same.error().code() == ErrorCode::namespace_moved;
    if (!moved) fence();
    retry_later(moved ? EventKind::registry_failed : EventKind::rolled_back, same.error());
  } else if (phase_ == Phase::asking_witnesses) {
    on_witnesses(snapshot);
  } else if (const bool resumed = tenure_ && tenure_->resumed;
             (first_unused_ && !resumed) || floor_in_order(snapshot)) {
    // A client's clock is checked at each request, so spare it the witnesses where possible.
    if (resumed && registry_agrees(snapshot.store, sent_, now_)) clock_.pass_check(now_);
    const auto searched = nodes();
    follow_settings();
    if (tenure_) return on_own_slot(*tenure_, snapshot);
    if (nodes() == searched) return on_page(snapshot);
    search_ = {config_.first_probe % node_count()};
    read_page();
  }
}

void Lease::on_written(const Written& written) {
  clock_.note(written.store, sent_, now_);
  // The client may have changed servers since it checked the floor. A CAS that matched on another
  // server grants nothing, because it may have matched an old record that a backup brought back.
  const bool granted = written.applied && floor_.covers(written.store);
  switch (phase_) {
    case Phase::writing_floor: return written.applied ? proceed() : read_again();
    case Phase::claiming: return on_claim(granted);
    case Phase::renewing: return on_renewal(tenure_.value(), granted);
    case Phase::confirming_rollback: return on_rollback(granted);
    default: return on_release(written.applied);
  }
}

void Lease::on_witnesses(const Snapshot& snapshot) {
  const std::string claim = tenure_ ? tenure_->self.token : "";
  const auto agreed = check_clock(snapshot, config_.space, config_.location, claim, sent_, now_);
  if (agreed) {
    clock_.pass_check(now_);
  } else if (clock_.needs_check(now_)) {
    return retry_later(EventKind::clock_untrusted, agreed.error());
  } else if (!warned_of_clock_) {
    // A clock that crept ahead may still renew, because the cap in `acknowledge` limits its grants.
    report(EventKind::clock_untrusted, Severity::warning, agreed.error().what());
  }
  warned_of_clock_ = !agreed;
  proceed();
}

void Lease::proceed() {
  constexpr int release_attempts = 3;
  if (first_unused_ && (!tenure_ || failures_ >= release_attempts)) {
    actions_.next = Stop{};
  } else if (tenure_) {
    hold(*tenure_);
  } else {
    read_page();
  }
}

/// Reads again after a CAS that gave nothing: at once the first time, and later after a pause.
void Lease::read_again() {
  if (tenure_) tenure_->current.reset();
  if (++failures_ == 1) return proceed();
  rest(jitter_.backoff(failures_, config_.space.lease / 15));
}

void Lease::read(Phase phase, Read request) {
  phase_ = phase;
  sent_ = now_.boot;
  asked_for_clock_ = request.want_clock;
  if (!request.keys.empty()) {
    request.keys.emplace_back(Namespace::key);
    request.keys.emplace_back(Floor::key);
  }
  actions_.next = std::move(request);
}

void Lease::write(Phase phase, std::uint32_t node, const Version& base, Slot desired) {
  check_write(phase, base.slot, desired);
  const std::string bytes = encode(desired);
  written_node_ = node;
  written_ = {std::move(desired), bytes};
  send(phase, {slot_key(node), base.bytes, bytes});
}

void Lease::send(Phase phase, Write request) {
  phase_ = phase;
  sent_ = now_.boot;
  ++status_.writes;
  actions_.next = std::move(request);
}

void Lease::rest(std::chrono::nanoseconds span) {
  phase_ = Phase::resting;
  wake_at_ = now_.boot + span;
  actions_.next = Sleep{wake_at_};
}

void Lease::retry_later(EventKind kind, const Error& why) {
  failures_ = std::min(failures_ + 1, 100);
  ++status_.failures;
  const bool news = !status_.trouble || status_.trouble->code() != why.code();
  const Severity loud = kind == EventKind::registry_failed ? Severity::warning : Severity::error;
  report(kind, news ? loud : Severity::debug, why.what());
  status_.trouble = why;
  rest(jitter_.backoff(failures_,
                       std::min<std::chrono::milliseconds>(config_.space.lease / 15, 1s)));
}

void Lease::report(EventKind kind, Severity severity, std::string message) {
  const auto node = tenure_ ? std::optional(grant_.node) : std::nullopt;
  actions_.events.push_back({kind, severity, std::move(message), node});
}

/// Stops minting at once, because someone else may be using the grant's ticks.
void Lease::fence() {
  actions_.fenced = true;
  if (grant_.deadline <= now_.boot) return;
  grant_.deadline = now_.boot;
  actions_.extend = grant_;
}

Result<void> Lease::check_namespace(const Snapshot& snapshot) {
  const auto row = snapshot.rows.find(Namespace::key);
  if (row != snapshot.rows.end() && row->second == namespace_bytes_) return {};
  const auto space = namespace_in(snapshot, config_.location);
  if (!space && space.error().code() == ErrorCode::namespace_missing) {
    return Error(
        ErrorCode::namespace_missing,
        fmt::format("{} does not exist any more; if a restore is running, minting resumes when it "
                    "has ended. If the data is lost, {}. Then restart the program",
                    config_.location.describe(), advice::init_after_loss));
  }
  if (!space) return space.error();
  if (space->identity != config_.space.identity) {
    return Error(ErrorCode::namespace_mismatch,
                 config_.location.describe() +
                     " was created anew after this generator opened it; restart the program");
  }
  stored_space_ = *space;
  namespace_bytes_ = row->second;
  return {};
}

/// Takes over the settings that `registry set` can change. Call it only for a read of the slots
/// that the next CAS will expect. That command rewrites every slot after it has lowered the lease,
/// so if the read was too early or stale, the CAS fails and the settings are read again.
void Lease::follow_settings() {
  Namespace& space = config_.space;
  const Namespace& stored = stored_space_;
  if (stored.changed > space.changed &&
      (stored.lease != space.lease || stored.max_drift != space.max_drift ||
       stored.nodes != space.nodes)) {
    report(EventKind::renewed, Severity::info,
           fmt::format("{} now has lease {}, max-drift {} and nodes {}",
                       config_.location.describe(), format_duration(stored.lease),
                       format_duration(stored.max_drift), describe(stored.nodes)));
  }
  // On `local`, the generator's own `not_before` can be later than the stored one.
  const WallTime not_before = space.not_before;
  space = stored;
  space.not_before = not_before;
}

/// Returns true if the floor needs no write. Otherwise it sets the next action, which is a write of
/// the floor, a read of the store's clock or a retry, and the caller must not set another.
bool Lease::floor_in_order(const Snapshot& snapshot) {
  auto verdict = floor_.check(snapshot, config_.location, now_.wall, config_.fresh_token);
  if (!verdict) {
    retry_later(EventKind::registry_failed, verdict.error());
  } else if (verdict->needs_clock && !snapshot.store.clock && !asked_for_clock_) {
    read_page(true);  // Only a search gets here, since a holder's reads ask for the clock.
  } else if (verdict->write) {
    send(Phase::writing_floor, std::move(*verdict->write));
  } else {
    return true;
  }
  return false;
}

Holder Lease::reporting(Holder holder) const {
  holder.clock = now_.wall;
  holder.clock_offset = clock_.offset();
  holder.unbounded = clock_.unbounded();
  return holder;
}

/// Returns the mark that a claim or a renewal should ask for at this time.
Tick Lease::wanted_mark() const {
  const Layout& layout = config_.space.layout;
  return std::min(tick_from(layout, now_.wall + config_.space.lease + max_drift()),
                  end_tick(layout));
}

std::chrono::milliseconds Lease::max_drift() const {
  return std::min(config_.max_drift.value_or(config_.space.max_drift), config_.space.max_drift);
}

std::optional<NodeRange> Lease::nodes() const {
  const NodeRange owned = config_.share ? config_.share(config_.space.nodes) : config_.space.nodes;
  const NodeRange own = config_.self.pinned.value_or(owned);
  const NodeRange both{std::max(own.first, owned.first), std::min(own.last, owned.last)};
  return both.first <= both.last ? std::optional(both) : std::nullopt;
}

}  // namespace oncely
