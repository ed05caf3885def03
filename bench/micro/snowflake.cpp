// Times Snowflake IDs through the public interface, beside a clock read and a textbook generator.

#include <oncely/oncely.hpp>

#include <benchmark/benchmark.h>

#include <ctime>
#include <mutex>
#include <stdexcept>
#include <vector>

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

Snowflake& roomy_generator() {
  static const ScratchRegistry registry(roomy_layout);
  static Snowflake generator = Snowflake::open(registry.url());
  return generator;
}

void clock_read(benchmark::State& state) {
  timespec time{};
  while (state.KeepRunningBatch(1)) benchmark::DoNotOptimize(clock_gettime(CLOCK_REALTIME, &time));
  state.SetItemsProcessed(state.iterations());
}

void mutex_next(benchmark::State& state) {
  static MutexGenerator generator;
  while (state.KeepRunningBatch(1)) benchmark::DoNotOptimize(generator.next());
  state.SetItemsProcessed(state.iterations());
}

void snowflake_next(benchmark::State& state) {
  Snowflake& generator = roomy_generator();
  while (state.KeepRunningBatch(1)) benchmark::DoNotOptimize(generator.next());
  state.SetItemsProcessed(state.iterations());
}

void snowflake_try_next(benchmark::State& state) {
  Snowflake& generator = roomy_generator();
  while (state.KeepRunningBatch(1)) benchmark::DoNotOptimize(*generator.try_next());
  state.SetItemsProcessed(state.iterations());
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
  while (state.KeepRunningBatch(1)) benchmark::DoNotOptimize(generator.next());
  state.SetItemsProcessed(state.iterations());
}

BENCHMARK(clock_read)->UseRealTime();
BENCHMARK(mutex_next)->UseRealTime()->Threads(1)->Threads(2);
BENCHMARK(snowflake_next)->UseRealTime()->Threads(1)->Threads(2);
BENCHMARK(snowflake_try_next)->UseRealTime();
BENCHMARK(snowflake_fill)->UseRealTime();
BENCHMARK(snowflake_sustained)->UseRealTime()->Iterations(4'096'000);

}  // namespace
}  // namespace oncely::bench
