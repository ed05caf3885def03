#pragma once

// For the option `cached_clock`, a thread reads the clocks once a millisecond, and minting threads
// load that reading. A timer in the kernel ends the reading's life unless the thread renews it, so
// a thread that is late or stopped makes minting slower and never makes it wrong.

#include <oncely/shortcut.hpp>

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>

#include "os/memory_timer.hpp"
#include "time/now.hpp"

namespace oncely::os {

class CachedClock {
 public:
  /// The thread must restart the timer within this time.
  static constexpr std::chrono::milliseconds timer_span{2};
  /// No reading is used for longer. The timer is restarted just before the next reading is taken,
  /// so the thread may stall for almost one span before that restart, and for one more after it.
  static constexpr std::chrono::milliseconds longest_life = 2 * timer_span;
  /// The thread is woken once a thread has read the real clock this often in one millisecond.
  static constexpr unsigned misses_to_wake = 64;
  /// The thread sleeps again after this many readings, so minting need not tell it that it goes on.
  static constexpr int readings_in_a_run = 100;

  /// Returns the process's clock, or null if the system has no MemoryTimer.
  static std::shared_ptr<CachedClock> open();

  CachedClock() = default;
  CachedClock(const CachedClock&) = delete;
  CachedClock& operator=(const CachedClock&) = delete;
  ~CachedClock();

  /// Returns the thread's reading, and sets `reading`, if it is live. Its boot time is the end of
  /// its life, so that no deadline is seen late. Otherwise this reads the clock as a generator
  /// without the option does, and wakes the thread if that happens often.
  Now now(detail::CachedReading& reading) noexcept;

  /// While this is false, callers must ask `now` for every ID, or it could not count them.
  [[nodiscard]] bool awake() const noexcept { return wanted_.load(std::memory_order_relaxed); }

 private:
  static constexpr WallTime asleep = WallTime::min();

  void keep_time() noexcept;
  bool take_reading() noexcept;

  MemoryTimer timer_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<bool> wanted_{false};
  bool ending_ = false;
  std::thread thread_;

  alignas(64) const std::atomic<std::uint32_t>* const signal_ = timer_.signal();
  std::atomic<std::uint32_t> live_signal_{0};
  std::atomic<WallTime> wall_{asleep};
  std::atomic<BootTime> boot_{};
};

}  // namespace oncely::os
