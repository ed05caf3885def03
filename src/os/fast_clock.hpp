#pragma once

// Tells the current millisecond without a clock call. After reading the real clocks, a thread
// underestimates the CPU cycles left in this millisecond, and reads only the cycle counter until
// they have passed. A wrong reading could make a timestamp inexact, but cannot repeat an ID.

#include <cstdint>

#include "time/now.hpp"

namespace oncely::os {

/// On aarch64 the "cycles" are those of the system counter, which often runs at only 19 to 50 MHz.
inline std::uint64_t read_cycles() noexcept {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
  // With no ISB in front, the processor may take this reading early. `counter_lag` allows for that.
  // A kernel that works around a faulty counter traps the read and supplies the right value. Its
  // own clocks then need a system call too, so the trap is no reason to avoid the counter.
  std::uint64_t cycles = 0;
  asm volatile("mrs %0, cntvct_el0" : "=r"(cycles));
  return cycles;
#else
  return 0;
#endif
}

struct ClockCache {
  std::uint64_t cycles = 0;     // the counter just before `now` was read
  std::uint64_t valid_for = 0;  // how many cycles `now` stays valid; 0 if the counter is not used
  Now now{};                    // `boot` is the millisecond's end, so no deadline is seen late
};

inline constinit thread_local ClockCache clock_cache;

/// Brings this thread's cache up to date from the real clocks.
void refresh_clock_cache() noexcept;

/// Whether the cycle counter is used. It is used only if the kernel keeps its own time by that
/// counter, and `ONCELY_CYCLE_COUNTER=0` is not set.
bool cycle_counter_usable() noexcept;

inline Now fast_now() noexcept {
  ClockCache& cache = clock_cache;
  // The difference is unsigned, so a counter that jumps either way forces a fresh read.
  if (cache.valid_for == 0 || read_cycles() - cache.cycles >= cache.valid_for) [[unlikely]] {
    refresh_clock_cache();
  }
  return cache.now;
}

}  // namespace oncely::os
