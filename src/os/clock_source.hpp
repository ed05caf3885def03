#pragma once

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "os/clocks.hpp"

namespace oncely::detail {

/// Holds the time of a ManualClock, and the keepers that follow it.
class ManualTime {
 public:
  explicit ManualTime(WallTime start) : wall_at_boot_(start - elapsed_.load()) {}

  [[nodiscard]] Now now() const noexcept;

  /// `advance` and `set` return only once every follower has caught up with the new time.
  void advance(std::chrono::milliseconds span);
  void set(WallTime time);

  /// `catch_up` is called after each change of the time, until `unfollow(follower)` returns.
  void follow(const void* follower, std::function<void()> catch_up);
  void unfollow(const void* follower);

 private:
  // The boot clock starts above zero, because the state machines take zero for a time in the past.
  std::atomic<std::chrono::milliseconds> elapsed_{std::chrono::hours(1)};
  std::atomic<WallTime> wall_at_boot_;
  // A forked child has none of the followers' threads, and may find the mutex locked.
  const pid_t owner_ = getpid();
  std::mutex mutex_;
  std::vector<std::pair<const void*, std::function<void()>>> followers_;
};

}  // namespace oncely::detail

namespace oncely::os {

/// Gives the clocks that a generator or an operator's command goes by. They are the system's
/// clocks, except on a MemoryRegistry with a ManualClock.
struct ClockSource {
  std::shared_ptr<detail::ManualTime> manual{};

  [[nodiscard]] Now now() const noexcept { return manual ? manual->now() : os::now(); }
  [[nodiscard]] BootTime boot() const noexcept { return manual ? manual->now().boot : boot_now(); }

  /// Sleeps for `span`. With a manual clock, it moves that clock forward instead.
  void sleep(std::chrono::nanoseconds span) const;
};

}  // namespace oncely::os
