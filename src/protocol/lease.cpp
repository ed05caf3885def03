#include "protocol/lease.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "protocol/clock_check.hpp"

namespace oncely {

using namespace std::chrono_literals;

Lease::Lease(Config config)
    : config_(std::move(config)), jitter_(config_.seed), namespace_bytes_(encode(config_.space)) {
  search_.start = config_.first_probe % node_count();
}

Lease::Actions Lease::step(const Input& input, Now now) {
  now_ = now;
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
  return std::exchange(actions_, {});
}

void Lease::on_wake() {
  // After a forward step of the wall clock, the grant ends before the renewal is due.
  const bool outrun =
      tenure_ && !status_.trouble && reach() > tenure_->acknowledged.mark &&
      tick_at(config_.space.layout, now_.wall + config_.max_drift) >= tenure_->acknowledged.mark;
  if (now_.boot < wake_at_ && !outrun) {
    actions_.next = Sleep{wake_at_};
  } else {
    proceed();
  }
}

void Lease::on_snapshot(const Snapshot& snapshot) {
  note_clock(snapshot.store.clock);
  if (const auto changed = namespace_changed(snapshot)) {
    retry_later(EventKind::rolled_back, *changed);
  } else if (phase_ == Phase::asking_witnesses) {
    on_witnesses(snapshot);
  } else if (tenure_) {
    on_own_slot(*tenure_, snapshot);
  } else {
    on_page(snapshot);
  }
}

void Lease::on_written(const Written& written) {
  note_clock(written.store.clock);
  if (!tenure_) {
    on_claim(written.applied);
  } else if (phase_ == Phase::renewing) {
    on_renewal(*tenure_, written.applied);
  } else if (phase_ == Phase::confirming_rollback) {
    on_rollback(*tenure_, written.applied);
  } else {
    on_release(*tenure_, written.applied);
  }
}

void Lease::on_witnesses(const Snapshot& snapshot) {
  const std::string token = tenure_ ? tenure_->self.token : "";
  if (const auto error = check_clock(snapshot, config_.space, config_.place, token, sent_, now_)) {
    retry_later(EventKind::clock_untrusted, *error);
    return;
  }
  clock_checked_ = now_;
  proceed();
}

void Lease::proceed() {
  constexpr int release_attempts = 3;
  if (first_unused_ && (!tenure_ || tenure_->rolled_back || failures_ >= release_attempts)) {
    actions_.next = Stop{};
  } else if (tenure_) {
    hold(*tenure_);
  } else {
    read_page();
  }
}

void Lease::read(Phase phase, Read request) {
  phase_ = phase;
  sent_ = now_.boot;
  if (!request.keys.empty()) request.keys.emplace_back(Namespace::key);
  actions_.next = std::move(request);
}

void Lease::write(Phase phase, std::uint32_t node, const Version& base, Slot desired) {
  phase_ = phase;
  sent_ = now_.boot;
  ++status_.writes;
  const std::string bytes = encode(desired);
  written_node_ = node;
  written_ = {std::move(desired), bytes};
  actions_.next = Write{slot_key(node), base.bytes, bytes};
}

void Lease::rest(std::chrono::nanoseconds span) {
  phase_ = Phase::resting;
  wake_at_ = now_.boot + span;
  actions_.next = Sleep{wake_at_};
}

void Lease::retry_later(EventKind kind, const Error& why) {
  failures_ = std::min(failures_ + 1, 100);
  ++status_.failures;
  // An outage in the middle of a rollback must not hide the rollback.
  const bool keep = tenure_ && tenure_->rolled_back && kind == EventKind::registry_failed;
  if (!keep) {
    const bool news = !status_.trouble || status_.trouble->code() != why.code();
    const Severity loud = kind == EventKind::registry_failed ? Severity::warning : Severity::error;
    report(kind, news ? loud : Severity::debug, why.what());
    status_.trouble = why;
  }
  rest(jitter_.backoff(failures_,
                       std::min<std::chrono::milliseconds>(config_.space.lease / 15, 1s)));
}

void Lease::report(EventKind kind, Severity severity, std::string message) {
  const auto node = tenure_ ? std::optional(tenure_->node) : std::nullopt;
  actions_.events.push_back({kind, severity, std::move(message), node});
}

void Lease::note_clock(std::optional<WallTime> registry_clock) {
  if (registry_clock) status_.clock_offset = clock_offset(*registry_clock, sent_, now_);
}

std::optional<Error> Lease::namespace_changed(const Snapshot& snapshot) {
  const auto row = snapshot.rows.find(Namespace::key);
  if (row != snapshot.rows.end() && row->second == namespace_bytes_) return std::nullopt;
  const auto space = namespace_in(snapshot, config_.place);
  if (!space) return space.error();
  if (space->identity != config_.space.identity) {
    return Error(ErrorCode::namespace_mismatch,
                 config_.place.describe() +
                     " was created anew after this generator opened it; restart the program");
  }
  namespace_bytes_ = row->second;
  return std::nullopt;
}

bool Lease::clock_needs_check() const {
  return config_.check_clock && (!clock_checked_ || clock_moved(*clock_checked_, now_));
}

Holder Lease::reporting(Holder holder) const {
  holder.clock = now_.wall;
  holder.clock_offset = status_.clock_offset;
  return holder;
}

/// The mark that a claim or a renewal asks for now.
Tick Lease::reach() const {
  const Layout& layout = config_.space.layout;
  return std::min(tick_from(layout, now_.wall + config_.space.lease + config_.max_drift),
                  end_tick(layout));
}

}  // namespace oncely
