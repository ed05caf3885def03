#include "sim/worker.hpp"

namespace oncely::sim {

using namespace std::chrono_literals;

Worker::Worker(Stage& stage, Host& host, std::string process_name)
    : Actor{std::move(process_name)}, stage_(stage), world_(stage.world), host_(host) {
  set_alarm(world_.dice.up_to(stage_.beat / 20));
}

void Worker::close() {
  if (std::exchange(closed_, true)) return;
  world_.note(name, "closes its generator");
  on_close();
  world_.after(stage_.beat, this, [this] { dead = true; });
}

void Worker::suspend(Span span) {
  paused_until = std::max(paused_until, world_.now() + span);
  if (alarm_) set_alarm(std::max(*alarm_ - world_.now(), 0us) + span);
}

void Worker::sleep_until(BootTime until, bool in_trouble) {
  oversleep_ = in_trouble ? std::min(oversleep_ * 2 + stage_.beat / 50, most_oversleep) : 0us;
  const Span left = std::max(std::chrono::ceil<Span>(until - host_.now().boot), 0us);
  set_alarm(left + world_.dice.between(50us, 1ms + oversleep_));
}

void Worker::set_alarm(Span delay) {
  alarm_ = world_.now() + delay;
  world_.after(delay, this, [this, at = *alarm_] {
    if (alarm_ != at) return;
    alarm_.reset();
    on_wake();
  });
}

void Worker::wake() {
  if (alarm_) set_alarm(world_.dice.between(10us, 1ms));
}

void Worker::hear(const std::vector<Event>& events, bool rollback_possible) {
  for (const Event& event : events) {
    world_.note(name, "says: {}", event.message);
    if (event.kind == EventKind::renewed) world_.count(Tally::renewals);
    if (event.kind == EventKind::released) world_.count(Tally::releases);
    if (event.kind == EventKind::node_lost) world_.count(Tally::nodes_lost);
    if (event.kind == EventKind::clock_untrusted) world_.count(Tally::clocks_refused);
    if (event.kind != EventKind::rolled_back) continue;
    if (event.severity == Severity::warning) {
      world_.count(Tally::holders_carried_on);
      if (stage_.restores != Restores::never || stage_.early_twins) continue;
    }
    world_.count(Tally::rollbacks_noticed);
    if (!rollback_possible) throw Violation{"false alarm", name + " says: " + event.message};
  }
}

void Worker::start_minting() {
  if (std::exchange(minting_, true)) return;
  for (std::size_t thread = 0; thread < threads; ++thread) idle(thread);
}

void Worker::idle(std::size_t thread) {
  steps_[thread] = Step::look;
  const Span longest = stage_.beat / 2 * std::max(refusals_ - 2, 1);
  const Span rest = world_.dice.up_to(world_.dice.one_in(4) ? 2ms : longest);
  world_.after(std::min(rest, stage_.beat + most_oversleep), this, [this, thread] { run(thread); });
}

void Worker::run(std::size_t thread) {
  while (take_step(thread)) {
    if (stage_.calm || !world_.dice.one_in(10)) continue;
    const Span preempted = world_.dice.up_to(world_.dice.one_in(4) ? stage_.beat : 5ms);
    return world_.after(preempted, this, [this, thread] { run(thread); });
  }
  idle(thread);
}

/// Takes a minting thread's next step. Returns false once the thread's call has returned.
bool Worker::take_step(std::size_t thread) {
  Step& step = steps_[thread];
  switch (step) {
    case Step::look:
      look(thread);
      step = Step::look_further;
      return true;
    case Step::look_further:
      look_further(thread);
      step = Step::plan;
      return true;
    case Step::plan: {
      const std::uint64_t most = world_.dice.one_in(200) ? 600 : world_.dice.one_in(3) ? 24 : 1;
      step = Step::commit;
      const bool planned = plan(thread, 1 + world_.dice.below(most));
      refusals_ = planned ? 0 : refusals_ + 1;
      return planned;
    }
    case Step::commit: break;
  }
  if (!commit(thread)) {
    world_.count(Tally::lost_races);
    step = Step::look;
    return true;
  }
  // The worker has shown that it mints again, so it closes to make room for the others.
  if (served_) close();
  return false;
}

void Worker::record(std::uint64_t id, bool must_rise, bool shared) {
  if (id == 0 || id > INT64_MAX) {
    throw Violation{"range", fmt::format("{} minted {}, which is no positive int64", name, id)};
  }
  if (!shared && !stage_.repeats_possible()) stage_.ledger.enter(id, *this);
  if (must_rise && id <= last_id_) {
    throw Violation{"order", fmt::format("{} minted {} after {}", name, id, last_id_)};
  }
  last_id_ = id;
}

}  // namespace oncely::sim
