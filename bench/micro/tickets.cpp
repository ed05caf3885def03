// Times tickets through the public interface, refills included. Compare with `clock_read`.

#include <oncely/tickets.hpp>

#include <benchmark/benchmark.h>

#include <thread>
#include <vector>

#include "admin/counters.hpp"
#include "scratch.hpp"

namespace oncely::bench {
namespace {

using namespace std::chrono_literals;

Tickets open_counter(const ScratchRegistry& registry, const TicketsOptions& options = {}) {
  init_counter(*open_registry(registry.url(), "default").value(), "bench", {}, 5s).value();
  return Tickets::open(registry.url(), "bench", options);
}

/// Its blocks have had a second to grow to the demand of a tight loop.
Tickets& warm_tickets() {
  static const ScratchRegistry registry;
  static Tickets tickets = [] {
    Tickets fresh = open_counter(registry);
    for (const auto end = os::boot_now() + 1s; os::boot_now() < end;) {
      for (int i = 0; i < 10'000; ++i) benchmark::DoNotOptimize(fresh.next());
    }
    return fresh;
  }();
  return tickets;
}

/// Reports the blocks that were fetched while it lived, and the callers who waited for one.
class Boundaries {
 public:
  Boundaries(benchmark::State& state, const Tickets& tickets)
      : state_(state), tickets_(tickets), before_(tickets.stats()) {}
  Boundaries(const Boundaries&) = delete;
  Boundaries& operator=(const Boundaries&) = delete;
  ~Boundaries() {
    state_.SetItemsProcessed(state_.iterations());
    if (state_.thread_index() != 0) return;
    const Tickets::Stats after = tickets_.stats();
    state_.counters["blocks"] = static_cast<double>(after.blocks - before_.blocks);
    state_.counters["waits"] = static_cast<double>(after.waits - before_.waits);
  }

 private:
  benchmark::State& state_;
  const Tickets& tickets_;
  Tickets::Stats before_;
};

void ticket_next(benchmark::State& state) {
  Tickets& tickets = warm_tickets();
  const Boundaries boundaries(state, tickets);
  while (state.KeepRunningBatch(1)) benchmark::DoNotOptimize(tickets.next());
}

void ticket_fill(benchmark::State& state) {
  Tickets& tickets = warm_tickets();
  const Boundaries boundaries(state, tickets);
  std::vector<Ticket> batch(1000);
  while (state.KeepRunningBatch(1000)) {
    tickets.fill(batch);
    benchmark::DoNotOptimize(batch.data());
    benchmark::ClobberMemory();
  }
}

/// About 100,000 tickets a second for 5 s, from blocks that are kept small so that many boundaries
/// pass. Only `blocks` and `waits` mean anything here.
void ticket_steady_load(benchmark::State& state) {
  const ScratchRegistry registry;
  Tickets tickets = open_counter(registry, {.block = 20'000, .max_block = 20'000});
  const Boundaries boundaries(state, tickets);
  while (state.KeepRunningBatch(100)) {
    const auto next_round = std::chrono::steady_clock::now() + 1ms;
    for (int i = 0; i < 100; ++i) benchmark::DoNotOptimize(tickets.next());
    std::this_thread::sleep_until(next_round);
  }
}

BENCHMARK(ticket_next)->UseRealTime()->Threads(1)->Threads(2);
BENCHMARK(ticket_fill)->UseRealTime();
BENCHMARK(ticket_steady_load)->UseRealTime()->Iterations(500'000);

}  // namespace
}  // namespace oncely::bench
