#pragma once

#include <oncely/result.hpp>

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "os/clock_source.hpp"
#include "os/shared_threads.hpp"

namespace oncely::os {

/// Gives a keeper its turns on threads that it may share with other keepers, and holds the lock and
/// the waits that it shares with callers. Every member function except `lock` must be called with
/// that lock held.
class KeeperThread {
 public:
  using Lock = std::unique_lock<std::mutex>;
  using Turn = SharedThreads::Turn;

  KeeperThread(ClockSource clock, std::shared_ptr<SharedThreads> threads);
  KeeperThread(const KeeperThread&) = delete;
  KeeperThread& operator=(const KeeperThread&) = delete;
  ~KeeperThread();

  [[nodiscard]] Lock lock() const { return Lock(mutex_); }

  /// Starts the turns, unless they have been started before. `take_turn` runs without the lock, and
  /// returns when its next turn is due, or nothing if it is finished. It must not throw.
  void start(std::function<std::optional<Turn>()> take_turn);

  /// Makes the next turn due at once.
  void poke() noexcept;
  /// On a manual clock, waits until the keeper has done all that is due, so that a test gives the
  /// same result in every run. On the real clock it returns at once.
  void catch_up(Lock& lock);

  /// A caller waits here for the keeper's `announce`, and not past `deadline`. If there is a
  /// `cancelled`, it waits for at most 50 ms. Unless `done` is then true, it calls `cancelled`,
  /// with the lock released.
  Result<void> wait(Lock& lock, BootTime deadline, const std::function<bool()>& done,
                    const std::function<bool()>& cancelled);
  void announce() noexcept { changed_.notify_all(); }

  /// Waits for the last turn to end, until `deadline` on the real clock. If this returns false, a
  /// turn may still be running, so nothing that it touches may ever be freed.
  bool join(Lock& lock, BootTime deadline) noexcept;

 private:
  std::optional<Turn> run_turn(const std::function<std::optional<Turn>()>& take_turn);

  const ClockSource clock_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::shared_ptr<SharedThreads> threads_;
  SharedThreads::Job job_;
  std::thread::id turn_on_;  // The thread of the turn under way, if there is one.
  bool started_ = false;
  bool running_ = false;
  bool asleep_ = false;
  bool poked_ = false;
};

}  // namespace oncely::os
