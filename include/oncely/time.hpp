#pragma once

#include <chrono>

namespace oncely {

/// A time on the wall clock, in Unix milliseconds.
using WallTime = std::chrono::sys_time<std::chrono::milliseconds>;

}  // namespace oncely
