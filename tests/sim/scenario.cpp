#include "sim/scenario.hpp"

#include <deque>

#include "admin/floors.hpp"
#include "sim/operator.hpp"
#include "sim/service.hpp"

namespace oncely::sim {
namespace {

using namespace std::chrono_literals;

/// `recover` relies on clocks that are right within 10 s. This bound is lower, to leave room for
/// the drift during a run.
constexpr Span worst_clock_with_restores = 8s;

/// The clocks of a registry's servers are within this of true time, and so within 10 s of each
/// other.
constexpr Span worst_server_clock = 5s;

Stage any_stage(World& world, bool operated) {
  if (operated) {
    const Span beat = world.dice.pick(std::array<Span, 3>{3s, 12s, 30s});
    return {world, beat, world.dice.one_in(2) ? Restores::shown : Restores::never, true};
  }
  if (world.dice.one_in(3)) {
    return {world, world.dice.pick(std::array<Span, 5>{500ms, 3s, 12s, 30s, 30s}), Restores::shown};
  }
  const Span beat = world.dice.pick(std::array<Span, 5>{500ms, 500ms, 1s, 3s, 30s});
  if (!world.dice.one_in(5)) return {world, beat, Restores::never};
  return {world, beat, world.dice.one_in(3) ? Restores::recovered_late : Restores::recovered_first};
}

class Scenario {
 public:
  Scenario(World& world, bool operated, bool with_clients)
      : world_(world),
        dice_(world.dice),
        stage_(any_stage(world, operated)),
        storm_ends_(dice_.between(stage_.beat * 2, stage_.beat * (stage_.operated ? 12 : 5))),
        tickets_(dice_.one_in(4)),
        service_(tickets_ ? ticket_service(stage_) : snowflake_service(stage_)) {
    if (with_clients) stage_.client_percent = dice_.one_in(2) ? 100 : 60;
  }

  void run() {
    if (stage_.restores == Restores::shown) choose_failovers();
    std::optional<Operator> the_operator;
    if (stage_.operated) {
      the_operator.emplace(stage_, console_, tickets_,
                           [this](auto error) { spawn_on_new_host(error); });
    }
    for (const auto& store : stage_.stores) store->finish_setup();
    for (std::uint64_t left = 2 + dice_.below(4); left > 0; --left) {
      Host& host = hosts_.emplace_back(world_, dice_.up_to(1000h));
      if (dice_.one_in(2)) host.set_error(dice_.between(-stage_.beat / 4, stage_.beat / 4));
      spawn(host, nullptr);
    }
    stage_.network.fault_percent = dice_.pick(std::array{0, 2, 5, 12});
    plan_faults();
    if (the_operator) the_operator->work(storm_ends_);
    storm_ends_ = std::max(storm_ends_, world_.now());
    while (world_.advance(storm_ends_)) {
    }
    calm_down();
    if (the_operator) settle(*the_operator);
    await_workers();
    service_->finish();
  }

 private:
  using Fault = void (Scenario::*)(Worker&);

  /// In most runs the servers' clocks agree within a tenth of the lease. In the others they agree
  /// only within 10 s, and the hosts' boot clocks run at the true rate to make up for that.
  void choose_failovers() {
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

  [[nodiscard]] bool recovers() const {
    return stage_.restores == Restores::recovered_first ||
           stage_.restores == Restores::recovered_late;
  }

  /// Each run leaves out some kinds of fault, so that the others strike more often.
  void plan_faults() {
    std::vector<Fault> kinds{&Scenario::close};
    const auto perhaps = [&](std::uint64_t in_six, std::initializer_list<Fault> more) {
      for (const Fault kind : more) {
        if (dice_.below(6) < in_six) kinds.push_back(kind);
      }
    };
    perhaps(4,
            {&Scenario::step_clock, &Scenario::step_clock, &Scenario::drift_clock, &Scenario::pause,
             &Scenario::suspend, &Scenario::crash, &Scenario::fork, &Scenario::cut_off_registry});
    perhaps(2, {&Scenario::take_snapshot, &Scenario::restart_registry});
    if (recovers()) {
      for (std::uint64_t left = 1 + dice_.below(2); left > 0; --left) plan(&Scenario::restore);
    } else {
      perhaps(3, {&Scenario::freeze_clock, &Scenario::wreck_clock});
      perhaps(2, {&Scenario::leap_clocks});
    }
    if (stage_.restores == Restores::never) perhaps(3, {&Scenario::wreck_registry_clock});
    if (stage_.restores == Restores::shown) {
      for (std::uint64_t left = 1 + dice_.below(3); left > 0; --left) {
        plan(dice_.one_in(2) ? &Scenario::fail_over : &Scenario::fail_over_at_a_takeover);
      }
    }
    for (std::uint64_t left = 4 + dice_.below(20); left > 0; --left) {
      plan(kinds[dice_.below(kinds.size())]);
    }
  }

  void plan(Fault fault) {
    world_.after(dice_.up_to(storm_ends_), nullptr, [this, fault] {
      const std::vector<Worker*> victims = running();
      if (victims.empty()) return;
      Worker& victim = *victims[dice_.below(victims.size())];
      const bool of_clocks = fault == &Scenario::step_clock || fault == &Scenario::drift_clock ||
                             fault == &Scenario::freeze_clock || fault == &Scenario::wreck_clock ||
                             fault == &Scenario::leap_clocks;
      if (!of_clocks || !victim.host().steady) (this->*fault)(victim);
    });
  }

  [[nodiscard]] std::vector<Worker*> running() const {
    std::vector<Worker*> found;
    for (const auto& worker : workers_) {
      if (worker->running()) found.push_back(worker.get());
    }
    return found;
  }

  void spawn(Host& host, const Worker* parent) {
    workers_.push_back(service_->spawn(host, fmt::format("w{}", workers_.size() + 1), parent));
    world_.note(workers_.back()->name, "starts, with its clock {:+.3f} s off",
                seconds(host.error()));
  }

  void spawn_on_new_host(std::optional<Span> wrong_by) {
    if (running().size() >= 8) running().front()->close();
    Host& host = hosts_.emplace_back(world_, dice_.up_to(1000h));
    host.set_error(wrong_by.value_or(0s));
    host.steady = host.unchecked = wrong_by.has_value();
    spawn(host, nullptr);
  }

  /// Lets the operator end what is unfinished, and stops the workers that were left on a retired
  /// side.
  void settle(Operator& the_operator) {
    for (const auto& worker : workers_) worker->dead = worker->dead || worker->unchecked();
    the_operator.settle();
    const Store& home = *stage_.stores[stage_.open_stores.front()];
    for (Worker* worker : running()) worker->dead = !worker->belongs_to(home);
    spawn_on_new_host({});
    storm_ends_ = world_.now();
  }

  /// Chooses how long a fault lasts. No fault outlasts the storm.
  Span duration() {
    const Span span = dice_.up_to(dice_.one_in(2) ? stage_.beat / 2 : stage_.beat * 3);
    return std::min(span, storm_ends_ - world_.now());
  }

  Store& any_store() { return *stage_.stores[dice_.below(stage_.stores.size())]; }

  void set_clock(Worker& worker, Span error) {
    worker.host().set_error(error);
    world_.note(worker.name, "has its host's clock set {:+.3f} s off", seconds(error));
  }

  void mend_clock_later(Worker& worker) {
    world_.after(duration(), nullptr, [this, &worker] {
      worker.host().set_rates(Host::true_rate, Host::true_rate);
      set_clock(worker, 0s);
    });
  }

  void step_clock(Worker& worker) {
    world_.count(Tally::clock_steps);
    const Span most = dice_.pick(std::array<Span, 4>{200ms, stage_.beat, stage_.beat * 2, 25s});
    const Span error = worker.host().error() + dice_.between(-most, most);
    const Span worst = recovers() ? worst_clock_with_restores : Span::max();
    set_clock(worker, std::clamp(error, -worst, worst));
  }

  void drift_clock(Worker& worker) {
    world_.count(Tally::clock_drifts);
    const int most = recovers() ? 10 : 300;
    const int rate = Host::true_rate + most * (static_cast<int>(dice_.below(21)) - 10) / 10;
    worker.host().set_rates(rate, dice_.one_in(2) && !true_boot_clocks_ ? rate : Host::true_rate);
    world_.note(worker.name, "has its host's clock run at {}/1000 of the true rate", rate);
  }

  void freeze_clock(Worker& worker) {
    world_.count(Tally::clock_freezes);
    const bool both = dice_.one_in(2) && !true_boot_clocks_;
    worker.host().set_rates(0, both ? 0 : Host::true_rate);
    world_.note(worker.name, "has its host's {} frozen", both ? "two clocks" : "wall clock");
    mend_clock_later(worker);
  }

  void leap_clocks(Worker& worker) {
    world_.count(Tally::clock_leaps);
    worker.host().leap(dice_.up_to(2min));
    world_.note(worker.name, "has both its host's clocks leap, to {:+.3f} s off",
                seconds(worker.host().error()));
  }

  void wreck_clock(Worker& worker) {
    world_.count(Tally::clocks_far_off);
    const Span error = dice_.between(1h, dice_.one_in(4) ? 24h : 60 * 365 * 24h);
    set_clock(worker, dice_.one_in(3) ? -error : error);
    if (dice_.one_in(2)) mend_clock_later(worker);
  }

  /// The registry's clock is only ever set back. If a registry and a worker agreed on a future
  /// time, the worker would reserve its node until then, and no guard prevents that.
  void wreck_registry_clock(Worker& /*worker*/) {
    world_.count(Tally::registry_clocks_off);
    Store& store = any_store();
    store.clock_error = -dice_.between(1min, 365 * 24h);
    world_.note(store.location().registry, "has its clock {:+.0f} s off",
                seconds(store.clock_error));
    world_.after(duration(), nullptr, [&store] { store.clock_error = 0s; });
  }

  void pause(Worker& worker) {
    world_.count(Tally::pauses);
    worker.paused_until = std::max(worker.paused_until, world_.now() + duration());
    world_.note(worker.name, "is paused until {:.6f}", seconds(worker.paused_until));
  }

  void suspend(Worker& worker) {
    world_.count(Tally::suspends);
    worker.suspend(duration());
    world_.note(worker.name, "is suspended until {:.6f}", seconds(worker.paused_until));
  }

  void crash(Worker& worker) {
    world_.count(Tally::crashes);
    world_.note(worker.name, "crashes");
    worker.dead = true;
    spawn(worker.host(), nullptr);
  }

  void close(Worker& worker) {
    world_.count(Tally::closes);
    worker.close();
    spawn(worker.host(), nullptr);
    // Sometimes the successor is short-lived, so that it may close in the middle of its claim.
    if (!dice_.one_in(3)) return;
    world_.after(std::min(dice_.up_to(stage_.beat / 8), storm_ends_ - world_.now()), nullptr,
                 [this, &successor = *workers_.back()] {
                   if (!successor.running()) return;
                   if (dice_.one_in(4) && !successor.host().steady) step_clock(successor);
                   close(successor);
                 });
  }

  void fork(Worker& worker) {
    world_.count(Tally::forks);
    world_.note(worker.name, "forks");
    spawn(worker.host(), &worker);
  }

  /// Copies a worker. The twin wakes on a host of its own, whose wall clock is right and whose boot
  /// clock may have stood still. In a run that loses writes, the twin sleeps until its grant has
  /// ended by the clocks of all the servers too.
  void take_snapshot(Worker& worker) {
    const bool early = stage_.restores == Restores::never && dice_.one_in(3);
    const Span left = service_->grant_left(worker) + server_clocks_;
    const Span asleep =
        early ? dice_.up_to(std::min(left, stage_.beat)) : left + dice_.up_to(stage_.beat / 2);
    if (asleep > 5min) return;
    const bool boot_stands_still = dice_.one_in(2) && !true_boot_clocks_;
    const auto uptime = std::chrono::ceil<Span>(worker.host().now().boot.time_since_epoch());
    Host& host = hosts_.emplace_back(world_, boot_stands_still ? uptime - asleep : uptime);
    host.steady = true;
    auto twin = service_->copy(worker, host, fmt::format("w{}", workers_.size() + 1), early);
    if (!twin) return;
    world_.count(early ? Tally::early_twins : Tally::late_twins);
    stage_.early_twins = stage_.early_twins || early;
    twin->paused_until = world_.now() + asleep;
    world_.note(worker.name, "is copied as {}, which wakes at {:.6f}", twin->name,
                seconds(twin->paused_until));
    last_wakes_ = std::max(last_wakes_, twin->paused_until);
    Worker& copy = *workers_.emplace_back(std::move(twin));
    if (world_.now() + asleep >= storm_ends_ || !dice_.one_in(3)) return;
    // The original dies, the twin closes as it wakes, and a host that is behind wants the node.
    worker.dead = true;
    world_.note(worker.name, "crashes");
    world_.after(asleep, nullptr, [this, &copy] {
      copy.close();
      Host& slow = hosts_.emplace_back(world_, 0s);
      slow.set_error(-dice_.up_to(worst_clock_with_restores));
      spawn(slow, nullptr);
    });
  }

  void restart_registry(Worker& /*worker*/) {
    world_.count(Tally::restarts);
    any_store().restart();
  }

  void set_server_clock(Store& store) {
    const Span error = dice_.between(-server_clocks_, server_clocks_);
    store.clock_error = dice_.one_in(2) ? error : error < 0s ? -server_clocks_ : server_clocks_;
  }

  /// The worker sleeps until about the end of its grant, when others try for its node, and wakes
  /// just after a failover.
  void fail_over_at_a_takeover(Worker& worker) {
    const Span asleep = std::max(
        service_->grant_left(worker) + dice_.between(-stage_.beat / 2, stage_.beat / 4), 0us);
    if (world_.now() + asleep >= storm_ends_) return fail_over(worker);
    world_.count(Tally::pauses);
    worker.paused_until = std::max(worker.paused_until, world_.now() + asleep + 1us);
    world_.note(worker.name, "is paused until {:.6f}", seconds(worker.paused_until));
    world_.after(asleep, nullptr, [this, &worker] { fail_over(worker); });
    if (!dice_.one_in(2)) return;
    Host& eager = hosts_.emplace_back(world_, 0s);
    eager.set_error(dice_.up_to(std::min<Span>(stage_.beat, 10s)));
    spawn(eager, nullptr);
  }

  /// A loss at this moment must not leave a grant above the floor. Few runs go on to use such a
  /// grant.
  void check_floor_distance(const Store& store) const {
    const auto space = store.space();
    if (!space || stage_.repeats_possible()) return;
    const WallTime floor = store.clock() + floor_distance(*space, store.clock());
    for (const auto& worker : workers_) {
      if (!worker->belongs_to(store) || worker->granted_until() <= floor) continue;
      throw Violation{"floor", fmt::format("a loss now would set the floor inside the grant of {}",
                                           worker->name)};
    }
  }

  void fail_over(Worker& worker) {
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
    world_.after(duration(), nullptr, [this, &store] { service_->follow_up(store); });
  }

  void cut_off_registry(Worker& /*worker*/) {
    world_.count(Tally::outages);
    Store& store = any_store();
    store.down_until = std::max(store.down_until, world_.now() + duration());
    world_.note(store.location().registry, "is down until {:.6f}", seconds(store.down_until));
  }

  void restore(Worker& /*worker*/) {
    world_.count(Tally::restores);
    Store& store = any_store();
    store.restore(store.some_past());
    if (stage_.restores == Restores::recovered_first) return recover(store);
    world_.count(Tally::late_recoveries);
    world_.after(duration(), nullptr, [this, &store] { recover(store); });
  }

  void recover(Store& store) {
    world_.note("operator", "runs registry recover");
    const Span error = dice_.between(-worst_clock_with_restores, worst_clock_with_restores);
    console_.recover(store, error);
    world_.after(duration(), nullptr, [this, &store] { service_->follow_up(store); });
  }

  void calm_down() {
    world_.note("setup", "the faults stop, and every clock is set right");
    stage_.calm = true;
    stage_.network.fault_percent = 0;
    for (Host& host : hosts_) {
      host.set_rates(Host::true_rate, Host::true_rate);
      host.set_error(0s);
    }
  }

  /// Waits until every worker has minted under a fresh grant or block, which makes it close.
  void await_workers() {
    const std::vector<Worker*> waiting = running();
    const int workers = static_cast<int>(waiting.size());
    // Each worker may oversleep once in its background thread and once in a minting thread.
    const Span turn = 2 * Worker::most_oversleep + stage_.beat;
    const Span bound = std::max(last_wakes_ - storm_ends_, 0us) + stage_.network.latest() +
                       service_->time_to_serve(workers) + (workers + 1) * turn;
    for (const Worker* worker : waiting) {
      while (worker->running()) {
        if (world_.advance(storm_ends_ + bound)) continue;
        throw Violation{"stuck", fmt::format("{} did not mint within {:.1f} s of the calm, and "
                                             "complains of: {}",
                                             worker->name, seconds(bound), worker->trouble())};
      }
    }
  }

  World& world_;
  Dice& dice_;
  Stage stage_;
  Console console_{stage_};
  Span storm_ends_;
  bool tickets_;
  std::unique_ptr<Service> service_;
  bool lossless_ = false;
  bool true_boot_clocks_ = false;
  Span server_clocks_{};  // How far each server's clock may be from true time.
  Span last_wakes_{};     // When the last snapshot wakes.
  std::deque<Host> hosts_;
  std::vector<std::unique_ptr<Worker>> workers_;
};

}  // namespace

std::optional<Violation> simulate(std::uint64_t seed, bool tracing, Totals& totals) {
  World world(seed, tracing, totals);
  try {
    Scenario(world, has_operator(seed), has_clients(seed)).run();
  } catch (const Violation& violation) {
    return violation;
  } catch (const std::logic_error& error) {
    return Violation{"invariant", error.what()};
  } catch (const std::exception& error) {
    return Violation{"exception", error.what()};
  }
  return std::nullopt;
}

}  // namespace oncely::sim
