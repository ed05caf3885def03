#pragma once

#include <oncely/time.hpp>

#include <chrono>

namespace oncely {

/// Stands for CLOCK_BOOTTIME, which never steps and, unlike the monotonic clock, counts suspend.
struct BootClock {};
using BootTime = std::chrono::time_point<BootClock, std::chrono::nanoseconds>;

/// One reading of both clocks.
struct Now {
  WallTime wall;
  BootTime boot;
};

}  // namespace oncely
