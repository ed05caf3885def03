#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "os/clocks.hpp"

namespace oncely::detail {

/// The state behind a ManualClock.
class ManualTime {
 public:
  explicit ManualTime(WallTime start) : wall_at_boot_(start - elapsed_.load()) {}

  [[nodiscard]] Now now() const noexcept;

  /// Both return once every follower has caught up.
  void advance(std::chrono::milliseconds span);
  void set(WallTime time);

  /// `catch_up` is called after each change of the time, until `unfollow(follower)` returns.
  void follow(const void* follower, std::function<void()> catch_up);
  void unfollow(const void* follower);

 private:
  // It does not start at zero, which the state machines take for a time that has passed.
  std::atomic<std::chrono::milliseconds> elapsed_{std::chrono::hours(1)};
  std::atomic<WallTime> wall_at_boot_;
  std::mutex mutex_;
  std::vector<std::pair<const void*, std::function<void()>>> followers_;
};

}  // namespace oncely::detail

namespace oncely::os {

/// The clocks that a generator or an operator's command goes by. They are the system's, except on a
/// MemoryRegistry with a ManualClock.
struct ClockSource {
  std::shared_ptr<detail::ManualTime> manual{};

  [[nodiscard]] Now now() const noexcept { return manual ? manual->now() : os::now(); }
  [[nodiscard]] BootTime boot() const noexcept { return manual ? manual->now().boot : boot_now(); }

  /// A manual clock is moved forward in place of the sleep.
  void sleep(std::chrono::nanoseconds span) const;
};

}  // namespace oncely::os
