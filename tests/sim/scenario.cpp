#include "sim/scenario.hpp"

#include "sim/crew.hpp"
#include "sim/faults.hpp"
#include "sim/operator.hpp"
#include "sim/service.hpp"

namespace oncely::sim {
namespace {

using namespace std::chrono_literals;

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
    if (stage_.restores == Restores::shown) faults_.choose_failovers();
    std::optional<Operator> the_operator;
    if (stage_.operated) {
      the_operator.emplace(stage_, console_, tickets_,
                           [this](auto error) { spawn_on_new_host(error); });
    }
    for (const auto& store : stage_.stores) store->finish_setup();
    for (std::uint64_t left = 2 + dice_.below(4); left > 0; --left) {
      Host& host = crew_.add_host(dice_.up_to(1000h));
      if (dice_.one_in(2)) host.set_error(dice_.between(-stage_.beat / 4, stage_.beat / 4));
      crew_.spawn(host, nullptr);
    }
    stage_.network.fault_percent = dice_.pick(std::array{0, 2, 5, 12});
    faults_.plan_all();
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
  void spawn_on_new_host(std::optional<Span> wrong_by) {
    if (crew_.running().size() >= 8) crew_.running().front()->close();
    Host& host = crew_.add_host(dice_.up_to(1000h));
    host.set_error(wrong_by.value_or(0s));
    host.steady = host.unchecked = wrong_by.has_value();
    crew_.spawn(host, nullptr);
  }

  /// Lets the operator end what is unfinished, and stops the workers that were left on a retired
  /// side.
  void settle(Operator& the_operator) {
    for (const auto& worker : crew_.workers) worker->dead = worker->dead || worker->unchecked();
    the_operator.settle();
    const Store& home = *stage_.stores[stage_.open_stores.front()];
    for (Worker* worker : crew_.running()) worker->dead = !worker->belongs_to(home);
    spawn_on_new_host({});
    storm_ends_ = world_.now();
  }

  void calm_down() {
    world_.note("setup", "the faults stop, and every clock is set right");
    stage_.calm = true;
    stage_.network.fault_percent = 0;
    for (Host& host : crew_.hosts) {
      host.set_rates(Host::true_rate, Host::true_rate);
      host.set_error(0s);
    }
  }

  /// Waits until every worker has minted under a fresh grant or block, which makes it close.
  void await_workers() {
    const std::vector<Worker*> waiting = crew_.running();
    const int workers = static_cast<int>(waiting.size());
    // Each worker may oversleep once in its background thread and once in a minting thread.
    const Span turn = 2 * Worker::most_oversleep + stage_.beat;
    const Span bound = std::max(faults_.last_wakes() - storm_ends_, 0us) + stage_.network.latest() +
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
  Crew crew_{world_, *service_};
  Faults faults_{stage_, console_, *service_, crew_, storm_ends_};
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
