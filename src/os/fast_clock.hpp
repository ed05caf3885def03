#pragma once

// Tells the current millisecond without a clock call. After reading the real clocks, a thread
// underestimates the CPU cycles left in this millisecond, and reads only the cycle counter until
// they have passed. A wrong reading could make a timestamp inexact, but cannot repeat an ID.

#include <oncely/shortcut.hpp>

#include "time/now.hpp"

namespace oncely::os {

using detail::read_cycles;

struct ClockCache : detail::CycleSpan {
  Now now{};  // `boot` is the millisecond's end, so no deadline is seen late
};

inline constinit thread_local ClockCache clock_cache;

/// Brings this thread's cache up to date from the real clocks.
void refresh_clock_cache() noexcept;

/// Whether the cycle counter is used. It is used only if the kernel keeps its own time by that
/// counter, and `ONCELY_CYCLE_COUNTER=0` is not set.
bool cycle_counter_usable() noexcept;

inline Now fast_now() noexcept {
  ClockCache& cache = clock_cache;
  if (cache.valid_for == 0 || !cache.stands()) [[unlikely]]
    refresh_clock_cache();
  return cache.now;
}

}  // namespace oncely::os
