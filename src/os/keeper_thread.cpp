#include "os/keeper_thread.hpp"

#include <algorithm>
#include <utility>

#include "diagnostics/reporting.hpp"
#include "os/host.hpp"

namespace oncely::os {

using namespace std::chrono_literals;

KeeperThread::KeeperThread(ClockSource clock) : clock_(std::move(clock)) {
  if (!clock_.manual) return;
  clock_.manual->follow(this, [this] {
    Lock held = lock();
    catch_up(held);
  });
}

KeeperThread::~KeeperThread() {
  if (clock_.manual) clock_.manual->unfollow(this);
}

void KeeperThread::start(std::function<void()> body) {
  if (started_) return;
  thread_ = start_quiet_thread([this, body = std::move(body)] {
    body();
    const Lock held = lock();
    running_ = false;
    announce();
  });
  started_ = running_ = true;
}

void KeeperThread::sleep(Lock& lock, BootTime until, const std::function<bool()>& has_work) {
  const auto woken = [&] { return poked_ || has_work(); };
  const std::chrono::nanoseconds span = until - clock_.boot();
  if (span > 0s && !woken()) {
    asleep_ = true;
    if (clock_.manual) announce();
    const bool timed = !clock_.manual && until != BootTime::max();
    timed ? static_cast<void>(work_.wait_for(lock, span, woken)) : work_.wait(lock, woken);
  }
  asleep_ = poked_ = false;
}

void KeeperThread::poke() noexcept {
  if (!std::exchange(poked_, true)) offer_work();
}

void KeeperThread::catch_up(Lock& lock) {
  if (!clock_.manual || thread_.get_id() == std::this_thread::get_id()) return;
  poke();
  changed_.wait_for(lock, 10s, [this] { return !running_ || (asleep_ && !poked_); });
}

Result<void> KeeperThread::wait(Lock& lock, BootTime deadline, const std::function<bool()>& done,
                                const std::function<bool()>& cancelled) {
  const auto span = std::clamp<std::chrono::nanoseconds>(deadline - clock_.boot(), 1ms, 50ms);
  if (clock_.manual) {
    // Let the keepers finish at the present time first. Move the clock only if that is not enough.
    for (const std::chrono::nanoseconds step : {0ns, span}) {
      if (done()) break;
      lock.unlock();
      clock_.sleep(step);
      lock.lock();
      catch_up(lock);
    }
  } else {
    changed_.wait_for(lock, span);
  }
  if (!cancelled || done()) return {};
  lock.unlock();
  auto asked = without_throwing([&] { return cancelled() ? cancelled_error() : Result<void>(); });
  lock.lock();
  return asked;
}

bool KeeperThread::join(Lock& lock) noexcept {
  // An event handler may close its generator, and the thread cannot wait for itself.
  if (thread_.get_id() == std::this_thread::get_id()) return false;
  stuck_ = !changed_.wait_for(lock, stuck_ ? 0s : 3s, [this] { return !running_; });
  if (!stuck_ && thread_.joinable()) thread_.join();
  return !stuck_;
}

}  // namespace oncely::os
