#include "os/keeper_thread.hpp"

#include <algorithm>
#include <utility>

#include "diagnostics/reporting.hpp"

namespace oncely::os {

using namespace std::chrono_literals;

KeeperThread::KeeperThread(ClockSource clock, std::shared_ptr<SharedThreads> threads)
    : clock_(std::move(clock)), threads_(std::move(threads)) {
  if (!clock_.manual) return;
  clock_.manual->follow(this, [this] {
    Lock held = lock();
    catch_up(held);
  });
}

KeeperThread::~KeeperThread() {
  if (clock_.manual) clock_.manual->unfollow(this);
}

void KeeperThread::start(std::function<std::optional<Turn>()> take_turn) {
  if (started_) return;
  job_.take_turn = [this, take_turn = std::move(take_turn)] { return run_turn(take_turn); };
  job_.finished = [this] {
    const Lock held = lock();
    running_ = false;
    announce();
  };
  threads_->add(job_);
  started_ = running_ = true;
}

std::optional<KeeperThread::Turn> KeeperThread::run_turn(
    const std::function<std::optional<Turn>()>& take_turn) {
  Lock held = lock();
  asleep_ = poked_ = false;
  turn_on_ = std::this_thread::get_id();
  held.unlock();
  std::optional<Turn> next = take_turn();
  held.lock();
  turn_on_ = {};
  if (next && clock_.manual) {
    // The threads go by the real clock. A manual clock pokes the keeper whenever it is moved.
    asleep_ = next->due > clock_.boot();
    next->due = asleep_ ? BootTime::max() : BootTime();
    announce();
  }
  return next;
}

void KeeperThread::poke() noexcept {
  if (running_ && !std::exchange(poked_, true)) threads_->wake(job_);
}

void KeeperThread::catch_up(Lock& lock) {
  if (!clock_.manual || turn_on_ == std::this_thread::get_id()) return;
  poke();
  changed_.wait_for(lock, 10s, [this] { return !running_ || (asleep_ && !poked_); });
}

Result<void> KeeperThread::wait(Lock& lock, BootTime deadline, const std::function<bool()>& done,
                                const std::function<bool()>& cancelled) {
  // A thousand callers can wait at once, so none wakes more often than it must.
  const auto longest = cancelled || clock_.manual ? 50ms : 1000ms;
  const auto span = std::clamp<std::chrono::nanoseconds>(deadline - clock_.boot(), 1ms, longest);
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

bool KeeperThread::join(Lock& lock, BootTime deadline) noexcept {
  // An event handler may close its generator, and a turn cannot wait for its own end.
  if (turn_on_ == std::this_thread::get_id()) return false;
  if (!changed_.wait_for(lock, time_left(deadline), [this] { return !running_; })) return false;
  // If this keeper is the threads' last owner, they end here. They never need its lock again.
  threads_.reset();
  return true;
}

}  // namespace oncely::os
