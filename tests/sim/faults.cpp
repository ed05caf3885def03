#include "sim/faults.hpp"

#include "admin/floors.hpp"

namespace oncely::sim {
namespace {

using namespace std::chrono_literals;

/// `recover` relies on clocks that are right within 10 s. This bound is lower, to leave room for
/// the drift during a run.
constexpr Span worst_clock_with_restores = 8s;

/// The clocks of a registry's servers are within this of true time, and so within 10 s of each
/// other.
constexpr Span worst_server_clock = 5s;

}  // namespace

/// In most runs the servers' clocks agree within a tenth of the lease. In the others they agree
/// only within 10 s, and the hosts' boot clocks run at the true rate to make up for that.
void Faults::choose_failovers() {
  lossless_ = dice_.one_in(8);
  true_boot_clocks_ = !lossless_ && dice_.one_in(3);
  server_clocks_ = true_boot_clocks_ ? worst_server_clock : stage_.beat / 20 - 1ms;
  for (const auto& store : stage_.stores) {
    set_server_clock(*store);
    const auto set = [this](const CheckedRead& seen) {
      Floor floor = seen.floor;
      floor.lossless = lossless_;
      return floor;
    };
    change_floor(*store, set, 1h).value();
  }
}

bool Faults::recovers() const {
  return stage_.restores == Restores::recovered_first ||
         stage_.restores == Restores::recovered_late;
}

/// Each run leaves out some kinds of fault, so that the others strike more often.
void Faults::plan_all() {
  std::vector<Fault> kinds{&Faults::close};
  const auto perhaps = [&](std::uint64_t in_six, std::initializer_list<Fault> more) {
    for (const Fault kind : more) {
      if (dice_.below(6) < in_six) kinds.push_back(kind);
    }
  };
  perhaps(4, {&Faults::step_clock, &Faults::step_clock, &Faults::drift_clock, &Faults::pause,
              &Faults::suspend, &Faults::crash, &Faults::fork, &Faults::cut_off_registry});
  perhaps(2, {&Faults::take_snapshot, &Faults::restart_registry});
  if (recovers()) {
    for (std::uint64_t left = 1 + dice_.below(2); left > 0; --left) plan(&Faults::restore);
  } else {
    perhaps(3, {&Faults::freeze_clock, &Faults::wreck_clock});
    perhaps(2, {&Faults::leap_clocks});
  }
  if (stage_.restores == Restores::never) perhaps(3, {&Faults::wreck_registry_clock});
  if (stage_.restores == Restores::shown) {
    for (std::uint64_t left = 1 + dice_.below(3); left > 0; --left) {
      plan(dice_.one_in(2) ? &Faults::fail_over : &Faults::fail_over_at_a_takeover);
    }
  }
  for (std::uint64_t left = 4 + dice_.below(20); left > 0; --left) {
    plan(kinds[dice_.below(kinds.size())]);
  }
}

void Faults::plan(Fault fault) {
  world_.after(dice_.up_to(storm_ends_), nullptr, [this, fault] {
    const std::vector<Worker*> victims = crew_.running();
    if (victims.empty()) return;
    Worker& victim = *victims[dice_.below(victims.size())];
    const bool of_clocks = fault == &Faults::step_clock || fault == &Faults::drift_clock ||
                           fault == &Faults::freeze_clock || fault == &Faults::wreck_clock ||
                           fault == &Faults::leap_clocks;
    if (!of_clocks || !victim.host().steady) (this->*fault)(victim);
  });
}

/// Chooses how long a fault lasts. No fault outlasts the storm.
Span Faults::duration() {
  const Span span = dice_.up_to(dice_.one_in(2) ? stage_.beat / 2 : stage_.beat * 3);
  return std::min(span, storm_ends_ - world_.now());
}

Store& Faults::any_store() { return *stage_.stores[dice_.below(stage_.stores.size())]; }

void Faults::set_clock(Worker& worker, Span error) {
  worker.host().set_error(error);
  world_.note(worker.name, "has its host's clock set {:+.3f} s off", seconds(error));
}

void Faults::mend_clock_later(Worker& worker) {
  world_.after(duration(), nullptr, [this, &worker] {
    worker.host().set_rates(Host::true_rate, Host::true_rate);
    set_clock(worker, 0s);
  });
}

void Faults::step_clock(Worker& worker) {
  world_.count(Tally::clock_steps);
  const Span most = dice_.pick(std::array<Span, 4>{200ms, stage_.beat, stage_.beat * 2, 25s});
  const Span error = worker.host().error() + dice_.between(-most, most);
  const Span worst = recovers() ? worst_clock_with_restores : Span::max();
  set_clock(worker, std::clamp(error, -worst, worst));
}

void Faults::drift_clock(Worker& worker) {
  world_.count(Tally::clock_drifts);
  const int most = recovers() ? 10 : 300;
  const int rate = Host::true_rate + most * (static_cast<int>(dice_.below(21)) - 10) / 10;
  worker.host().set_rates(rate, dice_.one_in(2) && !true_boot_clocks_ ? rate : Host::true_rate);
  world_.note(worker.name, "has its host's clock run at {}/1000 of the true rate", rate);
}

void Faults::freeze_clock(Worker& worker) {
  world_.count(Tally::clock_freezes);
  const bool both = dice_.one_in(2) && !true_boot_clocks_;
  worker.host().set_rates(0, both ? 0 : Host::true_rate);
  world_.note(worker.name, "has its host's {} frozen", both ? "two clocks" : "wall clock");
  mend_clock_later(worker);
}

void Faults::leap_clocks(Worker& worker) {
  world_.count(Tally::clock_leaps);
  worker.host().leap(dice_.up_to(2min));
  world_.note(worker.name, "has both its host's clocks leap, to {:+.3f} s off",
              seconds(worker.host().error()));
}

void Faults::wreck_clock(Worker& worker) {
  world_.count(Tally::clocks_far_off);
  const Span error = dice_.between(1h, dice_.one_in(4) ? 24h : 60 * 365 * 24h);
  set_clock(worker, dice_.one_in(3) ? -error : error);
  if (dice_.one_in(2)) mend_clock_later(worker);
}

/// The registry's clock is only ever set back. If a registry and a worker agreed on a future
/// time, the worker would reserve its node until then, and no guard prevents that.
void Faults::wreck_registry_clock(Worker& /*worker*/) {
  world_.count(Tally::registry_clocks_off);
  Store& store = any_store();
  store.clock_error = -dice_.between(1min, 365 * 24h);
  world_.note(store.location().registry, "has its clock {:+.0f} s off", seconds(store.clock_error));
  world_.after(duration(), nullptr, [&store] { store.clock_error = 0s; });
}

void Faults::pause(Worker& worker) {
  world_.count(Tally::pauses);
  worker.paused_until = std::max(worker.paused_until, world_.now() + duration());
  world_.note(worker.name, "is paused until {:.6f}", seconds(worker.paused_until));
}

void Faults::suspend(Worker& worker) {
  world_.count(Tally::suspends);
  worker.suspend(duration());
  world_.note(worker.name, "is suspended until {:.6f}", seconds(worker.paused_until));
}

void Faults::crash(Worker& worker) {
  world_.count(Tally::crashes);
  world_.note(worker.name, "crashes");
  worker.dead = true;
  crew_.spawn(worker.host(), nullptr);
}

void Faults::close(Worker& worker) {
  world_.count(Tally::closes);
  worker.close();
  crew_.spawn(worker.host(), nullptr);
  // Sometimes the successor is short-lived, so that it may close in the middle of its claim.
  if (!dice_.one_in(3)) return;
  world_.after(std::min(dice_.up_to(stage_.beat / 8), storm_ends_ - world_.now()), nullptr,
               [this, &successor = *crew_.workers.back()] {
                 if (!successor.running()) return;
                 if (dice_.one_in(4) && !successor.host().steady) step_clock(successor);
                 close(successor);
               });
}

void Faults::fork(Worker& worker) {
  world_.count(Tally::forks);
  world_.note(worker.name, "forks");
  crew_.spawn(worker.host(), &worker);
}

/// Copies a worker. The twin wakes on a host of its own, whose wall clock is right and whose boot
/// clock may have stood still. In a run that loses writes, the twin sleeps until its grant has
/// ended by the clocks of all the servers too.
void Faults::take_snapshot(Worker& worker) {
  const bool early = stage_.restores == Restores::never && dice_.one_in(3);
  const Span left = service_.grant_left(worker) + server_clocks_;
  const Span asleep =
      early ? dice_.up_to(std::min(left, stage_.beat)) : left + dice_.up_to(stage_.beat / 2);
  if (asleep > 5min) return;
  const bool boot_stands_still = dice_.one_in(2) && !true_boot_clocks_;
  const auto uptime = std::chrono::ceil<Span>(worker.host().now().boot.time_since_epoch());
  Host& host = crew_.add_host(boot_stands_still ? uptime - asleep : uptime);
  host.steady = true;
  auto twin = service_.copy(worker, host, crew_.next_name(), early);
  if (!twin) return;
  world_.count(early ? Tally::early_twins : Tally::late_twins);
  stage_.early_twins = stage_.early_twins || early;
  twin->paused_until = world_.now() + asleep;
  world_.note(worker.name, "is copied as {}, which wakes at {:.6f}", twin->name,
              seconds(twin->paused_until));
  last_wakes_ = std::max(last_wakes_, twin->paused_until);
  Worker& copy = *crew_.workers.emplace_back(std::move(twin));
  if (world_.now() + asleep >= storm_ends_ || !dice_.one_in(3)) return;
  // The original dies, the twin closes as it wakes, and a host that is behind wants the node.
  worker.dead = true;
  world_.note(worker.name, "crashes");
  world_.after(asleep, nullptr, [this, &copy] {
    copy.close();
    Host& slow = crew_.add_host(0s);
    slow.set_error(-dice_.up_to(worst_clock_with_restores));
    crew_.spawn(slow, nullptr);
  });
}

void Faults::restart_registry(Worker& /*worker*/) {
  world_.count(Tally::restarts);
  any_store().restart();
}

void Faults::set_server_clock(Store& store) {
  const Span error = dice_.between(-server_clocks_, server_clocks_);
  store.clock_error = dice_.one_in(2) ? error : error < 0s ? -server_clocks_ : server_clocks_;
}

/// The worker sleeps until about the end of its grant, when others try for its node, and wakes
/// just after a failover.
void Faults::fail_over_at_a_takeover(Worker& worker) {
  const Span asleep =
      std::max(service_.grant_left(worker) + dice_.between(-stage_.beat / 2, stage_.beat / 4), 0us);
  if (world_.now() + asleep >= storm_ends_) return fail_over(worker);
  world_.count(Tally::pauses);
  worker.paused_until = std::max(worker.paused_until, world_.now() + asleep + 1us);
  world_.note(worker.name, "is paused until {:.6f}", seconds(worker.paused_until));
  world_.after(asleep, nullptr, [this, &worker] { fail_over(worker); });
  if (!dice_.one_in(2)) return;
  Host& eager = crew_.add_host(0s);
  eager.set_error(dice_.up_to(std::min<Span>(stage_.beat, 10s)));
  crew_.spawn(eager, nullptr);
}

/// A loss at this moment must not leave a grant above the floor. Few runs go on to use such a
/// grant.
void Faults::check_floor_distance(const Store& store) const {
  const auto space = store.space();
  if (!space || stage_.repeats_possible()) return;
  const WallTime floor = store.clock() + floor_distance(*space, store.clock());
  for (const auto& worker : crew_.workers) {
    if (!worker->belongs_to(store) || worker->granted_until() <= floor) continue;
    throw Violation{"floor", fmt::format("a loss now would set the floor inside the grant of {}",
                                         worker->name)};
  }
}

void Faults::fail_over(Worker& worker) {
  // A second failover often follows while the workers are still dealing with the first.
  if (const Span soon = dice_.up_to(stage_.beat / 2);
      dice_.one_in(3) && world_.now() + soon < storm_ends_) {
    world_.after(soon, nullptr, [this, &worker] { fail_over(worker); });
  }
  Store& store = any_store();
  check_floor_distance(store);
  if (dice_.one_in(4)) {
    world_.count(Tally::dumps);
    store.restore_dump(store.some_past());
  } else if (lossless_) {
    world_.count(Tally::lossless_promotions);
    store.promote(store.writes());
  } else if (dice_.one_in(2) && store.promote_sibling()) {
    world_.count(Tally::sibling_promotions);
  } else {
    world_.count(Tally::promotions);
    store.promote(store.some_past());
  }
  set_server_clock(store);
  world_.after(duration(), nullptr, [this, &store] { service_.follow_up(store); });
}

void Faults::cut_off_registry(Worker& /*worker*/) {
  world_.count(Tally::outages);
  Store& store = any_store();
  store.down_until = std::max(store.down_until, world_.now() + duration());
  world_.note(store.location().registry, "is down until {:.6f}", seconds(store.down_until));
}

void Faults::restore(Worker& /*worker*/) {
  world_.count(Tally::restores);
  Store& store = any_store();
  store.restore(store.some_past());
  if (stage_.restores == Restores::recovered_first) return recover(store);
  world_.count(Tally::late_recoveries);
  world_.after(duration(), nullptr, [this, &store] { recover(store); });
}

void Faults::recover(Store& store) {
  world_.note("operator", "runs registry recover");
  const Span error = dice_.between(-worst_clock_with_restores, worst_clock_with_restores);
  console_.recover(store, error);
  world_.after(duration(), nullptr, [this, &store] { service_.follow_up(store); });
}

}  // namespace oncely::sim
