#pragma once

#include <chrono>
#include <cstdint>
#include <ctime>

#include "time/now.hpp"

namespace oncely::os {

inline std::chrono::nanoseconds read_clock(clockid_t clock) noexcept {
  timespec time{};
  static_cast<void>(clock_gettime(clock, &time));  // fails only for a clock that does not exist
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

inline WallTime wall_now() noexcept {
  return WallTime(std::chrono::floor<std::chrono::milliseconds>(read_clock(CLOCK_REALTIME)));
}

// The boot clock must count sleep, or a host that wakes would go on with a lease that has ended.
// CLOCK_MONOTONIC does so on macOS but not on Linux, where even the portable build must not use it.
#ifdef __APPLE__
inline BootTime boot_now() noexcept { return BootTime(read_clock(CLOCK_MONOTONIC)); }
#else
inline BootTime boot_now() noexcept { return BootTime(read_clock(CLOCK_BOOTTIME)); }
#endif

inline Now now() noexcept { return {wall_now(), boot_now()}; }

/// Whole milliseconds until `deadline`, rounded up; 0 once it has passed.
inline std::chrono::milliseconds time_left(BootTime deadline) noexcept {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - boot_now());
  return left.count() > 0 ? left : std::chrono::milliseconds(0);
}

}  // namespace oncely::os
