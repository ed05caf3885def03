#include "os/cached_clock.hpp"

#include <utility>

#include "os/clocks.hpp"
#include "os/fast_clock.hpp"
#include "os/host.hpp"
#include "os/shared_objects.hpp"

namespace oncely::os {

using namespace std::chrono_literals;

std::shared_ptr<CachedClock> CachedClock::open() {
  auto clock = shared_object<CachedClock>("the only one", [] {
    auto made = std::make_shared<CachedClock>();
    if (made->signal_ != nullptr)
      made->thread_ = start_quiet_thread([self = made.get()] { self->keep_time(); });
    return made;
  });
  // The null pointer keeps the object too, so that the next generator need not try the timer again.
  CachedClock* usable = clock->signal_ != nullptr ? clock.get() : nullptr;
  return {std::move(clock), usable};
}

CachedClock::~CachedClock() {
  std::unique_lock lock(mutex_);
  ending_ = true;
  changed_.notify_one();
  lock.unlock();
  if (thread_.joinable()) thread_.join();
}

Now CachedClock::now(detail::CachedReading& reading) noexcept {
  // These loads are in the reverse order of the stores, so a reading from before a pause is never
  // paired with the signal's value after it.
  const std::uint32_t live_signal = live_signal_.load(std::memory_order_acquire);
  const WallTime wall = wall_.load(std::memory_order_acquire);
  const BootTime boot = boot_.load(std::memory_order_relaxed);
  if (wall != asleep && live_signal == signal_->load(std::memory_order_relaxed)) {
    reading = {signal_, &wall_, live_signal, wall};
    return {wall, boot};
  }
  const Now exact = fast_now();
  static constinit thread_local WallTime millisecond;
  static constinit thread_local unsigned misses = 0;
  misses = std::exchange(millisecond, exact.wall) == exact.wall ? misses + 1 : 1;
  if (misses == misses_to_wake && !wanted_.exchange(true)) {
    const std::lock_guard lock(mutex_);
    changed_.notify_one();
  }
  return exact;
}

void CachedClock::keep_time() noexcept {
  std::unique_lock lock(mutex_);
  while (!ending_) {
    changed_.wait(lock, [this] { return wanted_ || ending_; });
    for (int taken = 0; taken < readings_in_a_run && !ending_ && take_reading(); ++taken) {
      changed_.wait_for(lock, 1ms - read_clock(CLOCK_REALTIME) % 1ms);
    }
    wall_ = asleep;
    wanted_ = false;
  }
}

bool CachedClock::take_reading() noexcept {
  // The timer comes first. If the thread stalls at any later point, this reading is dead on
  // arrival.
  const std::optional<std::uint32_t> signal = timer_.restart(timer_span);
  if (!signal) return false;
  const Now reading = os::now();
  // The next reading may be of the same millisecond, which does not end this one's use.
  boot_.store(reading.boot + 1ms + longest_life, std::memory_order_relaxed);
  wall_.store(reading.wall, std::memory_order_release);
  live_signal_.store(*signal, std::memory_order_release);
  return true;
}

}  // namespace oncely::os
