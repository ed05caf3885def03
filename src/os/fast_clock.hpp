#pragma once

// The exact millisecond without a clock call. After reading the real clocks, a thread works out an
// underestimate of the CPU cycles left in this millisecond, and until then reads only the cycle
// counter. A wrong reading could blur a timestamp; it cannot repeat an ID.

#include <cstdint>

#include "time/now.hpp"

namespace oncely::os {

inline std::uint64_t read_cycles() noexcept {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#else
  return 0;
#endif
}

struct ClockCache {
  std::uint64_t cycles = 0;     // the counter just before `now` was read
  std::uint64_t valid_for = 0;  // cycles; 0 where the counter is not used
  Now now{};                    // `boot` is the end of the span, so that fencing errs early
};

inline constinit thread_local ClockCache clock_cache;

/// Brings this thread's cache up to date from the real clocks.
void refresh_clock_cache() noexcept;

/// Whether the cycle counter is used. It is only where the kernel keeps its own time by it, and
/// `ONCELY_CYCLE_COUNTER=0` turns it off.
bool cycle_counter_usable() noexcept;

inline Now fast_now() noexcept {
  ClockCache& cache = clock_cache;
  // Unsigned, so that a counter that jumps either way forces a fresh read.
  if (cache.valid_for == 0 || read_cycles() - cache.cycles >= cache.valid_for) [[unlikely]] {
    refresh_clock_cache();
  }
  return cache.now;
}

}  // namespace oncely::os
