// Times Snowflake IDs through the public interface, beside a clock read and a textbook generator.

#include <oncely/oncely.hpp>

#include <benchmark/benchmark.h>
#include <dlfcn.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <ctime>
#include <mutex>
#include <stdexcept>
#include <vector>

#include "os/fast_clock.hpp"
#include "scratch.hpp"

namespace oncely::bench {
namespace {

// 24 sequence bits keep a tight loop under the bit budget, so that the code is timed and not the
// wait.
constexpr const char* roomy_layout = "time:38,node:1,sequence:24,epoch=2026-01-01";

/// The generator of the textbooks: a mutex, a clock read and a sequence. No lease, no saved state.
class MutexGenerator {
 public:
  std::uint64_t next() {
    const std::lock_guard lock(mutex_);
    std::uint64_t now = milliseconds();
    if (now < last_) throw std::runtime_error("the clock moved back");
    sequence_ = now == last_ ? (sequence_ + 1) & 0xFFFFFFU : 0;
    while (now == last_ && sequence_ == 0) now = milliseconds();
    last_ = now;
    return now << 25U | sequence_;
  }

 private:
  static std::uint64_t milliseconds() {
    timespec time{};
    static_cast<void>(clock_gettime(CLOCK_REALTIME, &time));
    return static_cast<std::uint64_t>(time.tv_sec * 1000 + time.tv_nsec / 1'000'000);
  }

  std::mutex mutex_;
  std::uint64_t last_ = 0;
  std::uint64_t sequence_ = 0;
};

/// The calls run in batches, as those of the peer do, so that the harness costs next to nothing.
constexpr std::int64_t batch = 1000;

void time_calls(benchmark::State& state, const auto& call) {
  while (state.KeepRunningBatch(batch)) {
    for (std::int64_t i = 0; i < batch; ++i) {
      const auto result = call();
      asm volatile("" : : "r"(result));
    }
  }
  state.SetItemsProcessed(state.iterations());
}

Snowflake& roomy_generator() {
  static const ScratchRegistry registry(roomy_layout);
  static Snowflake generator = Snowflake::open(registry.url());
  return generator;
}

Snowflake& cached_generator() {
  static const ScratchRegistry registry(roomy_layout);
  static Snowflake generator = Snowflake::open(registry.url(), {.cached_clock = true});
  return generator;
}

/// Nothing that reads the cycle counter and shares a word among threads can cost less than this.
[[gnu::noinline]] std::uint64_t counter_and_cas() {
  static std::atomic<std::uint64_t> word{0};
  asm volatile("" : : "r"(os::read_cycles()));
  std::uint64_t old = word.load();
  word.compare_exchange_strong(old, old + 1);
  return old;
}

void floor_of_next(benchmark::State& state) {
  time_calls(state, [&] { return counter_and_cas(); });
}

/// Times another generator, whose shared library PEER_LIBRARY names. Its function `peer_mint` has
/// the loop, so that the peer's own call can be inlined there.
void peer_next(benchmark::State& state) {
  static void* const library = dlopen(std::getenv("PEER_LIBRARY"), RTLD_NOW);
  void* const symbol = library != nullptr ? dlsym(library, "peer_mint") : nullptr;
  if (symbol == nullptr) throw std::runtime_error("PEER_LIBRARY has no function peer_mint");
  while (state.KeepRunningBatch(batch)) reinterpret_cast<void (*)(std::int64_t)>(symbol)(batch);
  state.SetItemsProcessed(state.iterations());
}

void clock_read(benchmark::State& state) {
  timespec time{};
  time_calls(state, [&] { return clock_gettime(CLOCK_REALTIME, &time); });
}

void mutex_next(benchmark::State& state) {
  static MutexGenerator generator;
  time_calls(state, [&] { return generator.next(); });
}

void snowflake_next(benchmark::State& state) {
  Snowflake& generator = roomy_generator();
  time_calls(state, [&] { return generator.next(); });
}

void cached_next(benchmark::State& state) {
  Snowflake& generator = cached_generator();
  time_calls(state, [&] { return generator.next(); });
}

void pool_next(benchmark::State& state) {
  static const ScratchRegistry registry(roomy_layout);
  static SnowflakePool pool = SnowflakePool::open(registry.url(), 2);
  time_calls(state, [&] { return pool.next(); });
}

/// Times a pool of 32 nodes on the default layout. It may not borrow, so its rate could last.
template <bool Cached, std::size_t Batch>
void pool_sustained(benchmark::State& state) {
  static const ScratchRegistry registry;
  static SnowflakePool pool = SnowflakePool::open(
      registry.url(), 32, {.max_drift = std::chrono::milliseconds(0), .cached_clock = Cached});
  if (Batch == 1) return time_calls(state, [] { return pool.next(); });
  std::array<Id, Batch> ids;
  while (state.KeepRunningBatch(Batch)) {
    pool.fill(ids);
    benchmark::ClobberMemory();
  }
  state.SetItemsProcessed(state.iterations());
}

void snowflake_try_next(benchmark::State& state) {
  Snowflake& generator = roomy_generator();
  time_calls(state, [&] { return *generator.try_next(); });
}

void snowflake_fill(benchmark::State& state) {
  Snowflake& generator = roomy_generator();
  std::vector<Id> ids(1000);
  while (state.KeepRunningBatch(1000)) {
    generator.fill(ids);
    benchmark::DoNotOptimize(ids.data());
    benchmark::ClobberMemory();
  }
  state.SetItemsProcessed(state.iterations());
}

/// Times the default layout at its bit budget, after using up the one second that may be borrowed.
void snowflake_sustained(benchmark::State& state) {
  const ScratchRegistry registry;
  Snowflake generator = Snowflake::open(registry.url());
  std::vector<Id> ids(4096);
  while (!generator.try_fill(ids).error) {
  }
  time_calls(state, [&] { return generator.next(); });
}

BENCHMARK(clock_read)->UseRealTime();
BENCHMARK(mutex_next)->UseRealTime()->Threads(1)->Threads(2);
BENCHMARK(snowflake_next)->UseRealTime()->Threads(1)->Threads(2);
BENCHMARK(floor_of_next)->UseRealTime();
BENCHMARK(cached_next)->UseRealTime();
BENCHMARK(pool_next)->UseRealTime()->Threads(1)->Threads(2);
BENCHMARK(pool_sustained<false, 1024>)->Name("pool_sustained_fill")->UseRealTime()->MinTime(0.2);
BENCHMARK(pool_sustained<false, 1>)
    ->Name("pool_sustained_next")
    ->UseRealTime()
    ->MinTime(0.2)
    ->Threads(2);
BENCHMARK(pool_sustained<true, 1>)->Name("pool_sustained_cached")->UseRealTime()->MinTime(0.2);
[[maybe_unused]] const bool has_peer =
    std::getenv("PEER_LIBRARY") != nullptr &&
    benchmark::RegisterBenchmark("peer_next", peer_next)->UseRealTime() != nullptr;
BENCHMARK(snowflake_try_next)->UseRealTime();
BENCHMARK(snowflake_fill)->UseRealTime();
BENCHMARK(snowflake_sustained)->UseRealTime()->Iterations(4'096'000);

}  // namespace
}  // namespace oncely::bench
