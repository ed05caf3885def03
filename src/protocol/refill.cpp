#include "protocol/refill.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "diagnostics/invariant.hpp"
#include "diagnostics/try.hpp"
#include "text/strings.hpp"
#include "time/times.hpp"

namespace oncely {

using namespace std::chrono_literals;

Refill::Refill(Config config)
    : config_(std::move(config)),
      jitter_(config_.seed),
      sources_(config_.locations.size()),
      surveying_(sources_.size() > 1),
      size_(config_.block) {
  config_.pins.resize(sources_.size());
  config_.instances.resize(sources_.size());
  sources_.at(0).acknowledged = config_.acknowledged;
}

Refill::Actions Refill::step(const Input& input, Now now) {
  now_ = now;
  const auto* answer = std::get_if<Result<ServiceReply>>(&input);
  const bool answered = answer != nullptr && *answer && (*answer)->nonce == nonce_;
  if (const auto* demand = std::get_if<Demand>(&input)) {
    on_demand(*demand);
  } else if (const auto* snapshot = std::get_if<Result<Snapshot>>(&input)) {
    *snapshot ? on_snapshot(**snapshot) : fail(snapshot->error());
  } else if (answer != nullptr) {
    *answer ? on_service_reply(**answer) : fail_at_instance(answer->error());
  } else {
    // After an error the write's outcome is unknown, so the pending block is never used.
    const auto& written = std::get<Result<Written>>(input);
    written ? on_written(*written) : fail(written.error());
  }
  // A block comes only from a write that is acknowledged where the floor has been checked, or
  // from the service's reply to the pending request.
  const auto* reply = std::get_if<Result<Written>>(&input);
  INVARIANT(!actions_.block || answered ||
            (reply != nullptr && *reply && (*reply)->applied &&
             sources_[current_].floor.covers((*reply)->store)));
  actions_.registry = current_;
  return std::exchange(actions_, {});
}

void Refill::on_demand(const Demand& demand) {
  wanted_ = demand.wanted;
  if (wanted_ > 0 && !std::exchange(sized_, true)) resize(demand.issued);
  if (now_.boot < wake_at_) {
    actions_.next = Sleep{wake_at_};
  } else if (wanted_ > 0 || status_.trouble || !status_.usable) {
    read();
  } else {
    actions_.next = Sleep{BootTime::max()};
  }
}

void Refill::resize(std::uint64_t issued) {
  if (sample_ && config_.block > 1) {
    const std::chrono::duration<double> elapsed =
        std::max<std::chrono::nanoseconds>(now_.boot - sample_->at, 1us);
    const double enough = static_cast<double>(issued - sample_->issued) * (horizon / elapsed);
    const auto most = static_cast<double>(std::min(size_ * growth, config_.max_block));
    size_ = std::max(static_cast<std::uint64_t>(std::min(enough, most)), config_.block);
  }
  sample_ = {now_.boot, issued};
}

void Refill::on_snapshot(const Snapshot& snapshot) {
  Source& source = sources_[current_];
  const auto space = namespace_in(snapshot, location());
  if (!space) return fail(space.error());
  const auto counter = pinned_counter(snapshot, *space);
  if (!counter) return fail(counter.error());
  auto verdict = source.floor.check(snapshot, location(), now_.wall, config_.fresh_token);
  if (!verdict) return fail(verdict.error());
  const bool needs_clock = verdict->needs_clock || counter->ceiling;
  const bool asked = std::exchange(source.needs_clock, needs_clock);
  if (needs_clock && !snapshot.store.clock && !asked) return read();
  if (verdict->write) return write(Purpose::floor, std::move(*verdict->write));
  on_counter(snapshot, after_loss(*counter, config_.counter, verdict->floor, snapshot));
}

void Refill::on_counter(const Snapshot& snapshot, const Counter& counter) {
  Source& source = sources_[current_];
  Counter desired = counter;
  if (counter.mark < source.acknowledged) {
    // The mark has gone back, so either writes were lost or this read was stale. A CAS cannot be
    // stale, so it tells the two apart. It also freezes the counter, because other generators may
    // have lost higher marks than ours.
    desired.mark = source.acknowledged;
    desired.frozen = true;
    return write(counter.frozen ? Purpose::freeze : Purpose::confirm_rollback, snapshot, desired);
  }
  source.rolled_back = source.rolled_back && counter.frozen;
  if (const auto usable = check_usable(counter, snapshot.store); !usable)
    return fail(usable.error());
  if (surveying_) return survey_next();
  if (wanted_ == 0) return succeed();
  std::uint64_t size = std::min(std::max(size_, wanted_), config_.max_block);
  if (counter.ceiling) {
    const WallTime clock = snapshot.store.clock.value();
    const std::uint64_t room = counter.room_under(counter.ceiling_at(clock));
    // Wait until the ceiling has room for a tenth of a second's worth of tickets. Otherwise demand
    // above the rate would cause a write for every few tickets.
    const std::uint64_t least =
        counter.next_block(std::min(size, counter.ceiling->rate / 10 + 1)).count;
    if (room < least) return wait_for_ceiling(counter, clock, least);
    // Take only half of the room, unless callers wait for more, to leave some for other generators.
    size = std::min({size, room, std::max({wanted_, least, room / 2})});
  }
  // Leave most of the tickets under a limit to other generators.
  if (counter.limit)
    size = std::min(size, std::max(wanted_, counter.room_under(*counter.limit) / 16));
  pending_ = counter.next_block(size);
  desired.mark = pending_.at(pending_.count - 1);
  // The block is above the old mark, in int64 and under the ceiling, and the counter is not frozen.
  INVARIANT(pending_.count > 0 && pending_.first > counter.mark && !counter.frozen);
  INVARIANT(desired.mark <= counter.limit.value_or(Counter::largest_ticket));
  INVARIANT(desired.mark <= counter.ceiling_at(snapshot.store.clock.value_or(WallTime())));
  write(Purpose::block, snapshot, desired);
}

void Refill::wait_for_ceiling(const Counter& counter, WallTime clock, std::uint64_t least) {
  const Ceiling& ceiling = counter.ceiling.value();
  const std::uint64_t missing = counter.next_block(least).at(least - 1) - counter.ceiling_at(clock);
  const std::chrono::duration<double> rise(static_cast<double>(missing) /
                                           static_cast<double>(ceiling.rate * counter.stride));
  const auto wait = std::chrono::ceil<std::chrono::milliseconds>(
      std::min<std::chrono::duration<double>>(rise, 48h));
  const std::string why = fmt::format(
      "{} is at its ceiling, which rises by {} tickets a second; the next come in {}\n"
      "  this is expected just after a failover. If demand is above that rate, run: oncely counter "
      "set {} "
      "--max-rate N {}",
      subject(), grouped(ceiling.rate), format_duration(wait), config_.counter,
      flags_for(location()));
  rest_at_ceiling(why, wait);
}

void Refill::rest_at_ceiling(const std::string& why, std::chrono::milliseconds wait) {
  if (!warned_of_ceiling_ || now_.boot - *warned_of_ceiling_ > 1min) {
    warned_of_ceiling_ = now_.boot;
    actions_.events.push_back({EventKind::waiting, Severity::warning, why, {}});
  }
  succeed();
  status_.trouble = Error(ErrorCode::not_ready, why).with_retry_after(wait);
  rest(std::clamp<std::chrono::milliseconds>(wait, 20ms, 1s));
}

void Refill::on_written(const Written& written) {
  Source& source = sources_[current_];
  // A CAS that matched on another incarnation or server than the one we read may have matched an
  // old record. Its block is dropped, and becomes a gap.
  if (!written.applied || (purpose_ == Purpose::block && !source.floor.covers(written.store))) {
    // A lost race is no outage. Pause at random, or the rivals would all collide again.
    status_.trouble.reset();
    conflicts_ = std::min<std::uint64_t>(conflicts_ + 1, 16);
    const auto took = std::min<std::chrono::nanoseconds>(now_.boot - read_sent_, 20ms);
    return rest(took * static_cast<std::int64_t>(jitter_.below(conflicts_ * 50)) / 100);
  }
  if (purpose_ == Purpose::confirm_rollback) {
    source.rolled_back = true;
    return fail(rolled_back());
  }
  if (purpose_ != Purpose::block) return read();
  give(pending_);
}

/// This is the only place where a block is given out. The write that reserved it must be durable.
void Refill::give(const Block& block) {
  Source& source = sources_[current_];
  actions_.block = block;
  source.acknowledged = block.at(block.count - 1);
  ++status_.blocks;
  status_.block_size = block.count;
  if (config_.block > 1) size_ = std::max(size_, block.count);
  sized_ = false;
  actions_.events.push_back(
      {EventKind::claimed,
       source.trouble || failed_in_round_ > 0 ? Severity::info : Severity::debug,
       fmt::format("took the tickets {} to {} of {}", block.first, source.acknowledged, subject()),
       {}});
  succeed();
}

Result<Counter> Refill::pinned_counter(const Snapshot& snapshot, const Namespace& space) {
  std::optional<Pin>& pin = config_.pins[current_];
  if (pin && pin->identity != space.identity) {
    return Error(ErrorCode::namespace_mismatch,
                 location().describe() +
                     " was created anew after this generator opened it; restart the program");
  }
  auto counter = counter_in(snapshot, config_.counter, space, location());
  if (!counter && pin && counter.error().code() == ErrorCode::counter_missing) {
    return Error(
        ErrorCode::registry_rolled_back,
        fmt::format("{} has vanished\n  choose N well above every ticket given out, and "
                    "run: oncely counter init {} --start N --stride {} --offset {} {}",
                    subject(), config_.counter, pin->stride, pin->offset, flags_for(location())));
  }
  if (!counter) return counter;
  TRY(check_offsets(*counter));
  pin = {space.identity, counter->stride, counter->offset};
  return counter;
}

/// Fails if this registry could give a ticket that another one gives too.
Result<void> Refill::check_offsets(const Counter& counter) const {
  const auto mismatch = [&](const std::string& why) {
    return Error(ErrorCode::counter_mismatch,
                 fmt::format("{} has stride {} and offset {}, {}\n  each registry's counter needs "
                             "the same --stride and its own --offset, or tickets would repeat",
                             subject(), counter.stride, counter.offset, why));
  };
  if (counter.stride < sources_.size()) {
    return mismatch(fmt::format("which leaves no room for {} registries", sources_.size()));
  }
  for (std::size_t i = 0; i < sources_.size(); ++i) {
    const auto& pin = config_.pins[i];
    if (!pin) continue;
    if (pin->stride == counter.stride && (pin->offset == counter.offset) == (i == current_))
      continue;
    return mismatch(fmt::format("and {} stride {} and offset {}",
                                i == current_ ? "it had" : config_.locations[i].registry + " has",
                                pin->stride, pin->offset));
  }
  return {};
}

Result<void> Refill::check_usable(const Counter& counter, const StoreState& store) const {
  if (sources_[current_].rolled_back) return rolled_back();
  if (counter.frozen) {
    return Error(
        ErrorCode::counter_frozen,
        fmt::format("{} is frozen, since the registry may have lost writes\n  {}", subject(),
                    counter.limit ? std::string(top_up_advice)
                                  : raise_advice(config_.counter, location())));
  }
  if (counter.ceiling && !store.clock) {
    return Error(ErrorCode::clock_untrusted,
                 fmt::format("{} has a ceiling, and the registry does not tell its time; let this "
                             "role write to the namespace, or set --max-rate 0",
                             subject()));
  }
  if (counter.next_block(1).count > 0) return {};
  if (counter.limit) {
    return Error(ErrorCode::exhausted,
                 fmt::format("{} has used up the tickets that it was handed\n  {}", subject(),
                             top_up_advice));
  }
  return Error(ErrorCode::exhausted,
               subject() + " has reached the end of int64 and has no ticket left");
}

Error Refill::rolled_back() const {
  return {ErrorCode::registry_rolled_back,
          fmt::format("{} went backwards, as after a restore or a failover, and is now frozen\n"
                      "  run now: oncely registry recover {}\n  then {}",
                      subject(), flags_for(location()), raise_advice(config_.counter, location()))};
}

void Refill::read() {
  if (config_.instances[current_] > 0) return ask_service();
  read_sent_ = now_.boot;
  actions_.next = Read{{counter_key(config_.counter), std::string(Namespace::key),
                        std::string(Floor::key), thawed_key(config_.counter)},
                       sources_[current_].needs_clock};
}

void Refill::write(Purpose purpose, Write request) {
  ++status_.writes;
  purpose_ = purpose;
  actions_.next = std::move(request);
}

void Refill::write(Purpose purpose, const Snapshot& base, Counter desired) {
  ++desired.writes;
  const std::string key = counter_key(config_.counter);
  write(purpose, {key, base.find(key), encode(desired)});
}

void Refill::rest(std::chrono::nanoseconds span) {
  wake_at_ = now_.boot + span;
  actions_.next = Sleep{wake_at_};
}

void Refill::succeed() {
  sources_[current_].trouble.reset();
  status_.trouble.reset();
  status_.usable = true;
  failed_in_round_ = 0;
  failed_rounds_ = 0;
  conflicts_ = 0;
  actions_.next = Sleep{BootTime::max()};
}

void Refill::fail(const Error& why) {
  ++status_.failures;
  std::optional<Error>& trouble = sources_[current_].trouble;
  const bool news = !trouble || trouble->code() != why.code();
  const bool lost = why.code() == ErrorCode::registry_rolled_back;
  const Severity loud =
      lost || why.code() == ErrorCode::counter_frozen ? Severity::error : Severity::warning;
  actions_.events.push_back({lost ? EventKind::rolled_back : EventKind::registry_failed,
                             news ? loud : Severity::debug,
                             why.what(),
                             {}});
  trouble = why;
  if (why.code() == ErrorCode::counter_mismatch) {
    // We cannot tell which of the registries is set up wrongly, so we stop using all of them.
    status_.trouble = why;
    actions_.next = Stop{};
  } else if (surveying_) {
    survey_next();
  } else {
    current_ = (current_ + 1) % sources_.size();
    ++failed_in_round_ < sources_.size() ? read() : give_up_round();
  }
}

void Refill::survey_next() {
  if (++current_ < sources_.size()) return read();
  surveying_ = false;
  for (current_ = 0; current_ < sources_.size(); ++current_) {
    if (!sources_[current_].trouble) return read();
  }
  current_ = 0;
  give_up_round();
}

/// Pauses after every registry has failed. If any of them may merely be out of reach, the error is
/// `registry_unavailable`, so that callers keep waiting.
void Refill::give_up_round() {
  ErrorCode code = sources_.front().trouble.value().code();
  std::vector<std::string_view> reasons;
  for (const Source& source : sources_) {
    const Error& why = source.trouble.value();
    if (why.code() == ErrorCode::registry_unavailable) code = why.code();
    reasons.push_back(why.message());
  }
  const bool at_ceiling = status_.trouble && status_.trouble->code() == ErrorCode::not_ready;
  if (!status_.trouble || at_ceiling) status_.trouble_since = now_.boot;
  status_.trouble = Error(code, join(reasons, "\n  and: "));
  failed_in_round_ = 0;
  failed_rounds_ = std::min(failed_rounds_ + 1, 100);
  rest(jitter_.backoff(failed_rounds_, 1s));
}

}  // namespace oncely
