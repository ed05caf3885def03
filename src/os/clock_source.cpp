#include "os/clock_source.hpp"

#include <thread>

namespace oncely::detail {

Now ManualTime::now() const noexcept {
  const std::chrono::milliseconds elapsed = elapsed_;
  return {wall_at_boot_.load() + elapsed, BootTime(elapsed)};
}

void ManualTime::advance(std::chrono::milliseconds span) {
  for (auto old = elapsed_.load(); !elapsed_.compare_exchange_weak(old, old + span);) {
  }
  if (getpid() != owner_) return;
  const std::lock_guard lock(mutex_);
  for (const auto& [follower, catch_up] : followers_) catch_up();
}

void ManualTime::set(WallTime time) {
  wall_at_boot_ = time - elapsed_.load();
  advance({});
}

void ManualTime::follow(const void* follower, std::function<void()> catch_up) {
  if (getpid() != owner_) return;
  const std::lock_guard lock(mutex_);
  followers_.emplace_back(follower, std::move(catch_up));
}

void ManualTime::unfollow(const void* follower) {
  if (getpid() != owner_) return;
  const std::lock_guard lock(mutex_);
  std::erase_if(followers_, [follower](const auto& entry) { return entry.first == follower; });
}

}  // namespace oncely::detail

void oncely::os::ClockSource::sleep(std::chrono::nanoseconds span) const {
  if (manual) return manual->advance(std::chrono::ceil<std::chrono::milliseconds>(span));
  std::this_thread::sleep_for(span);
}
