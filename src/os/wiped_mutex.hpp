#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>

namespace oncely::os {

#if ONCELY_PORTABLE_OS
/// A mutex for WipedMemory, which is free when its bytes are zero. That is true of a std::mutex on
/// Linux, but not on macOS. A waiter polls, so hold it only for a moment.
class WipedMutex {
 public:
  void lock() noexcept {
    while (held_.exchange(true)) std::this_thread::sleep_for(std::chrono::microseconds(1));
  }
  void unlock() noexcept { held_ = false; }

 private:
  std::atomic<bool> held_{false};
};
#else
using WipedMutex = std::mutex;
#endif

}  // namespace oncely::os
