#pragma once

#include <oncely/result.hpp>

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "os/clock_source.hpp"

namespace oncely::os {

/// Holds a generator's background thread, and the lock and waits that it shares with callers. Every
/// member function except `lock` must be called with that lock held.
class KeeperThread {
 public:
  using Lock = std::unique_lock<std::mutex>;

  explicit KeeperThread(ClockSource clock);
  KeeperThread(const KeeperThread&) = delete;
  KeeperThread& operator=(const KeeperThread&) = delete;
  ~KeeperThread();

  [[nodiscard]] Lock lock() const { return Lock(mutex_); }

  /// Starts the thread with `body`, unless it has been started before. `body` must not throw.
  void start(std::function<void()> body);

  /// The thread sleeps here until `until`, until `has_work` returns true, or until a `poke`.
  void sleep(Lock& lock, BootTime until, const std::function<bool()>& has_work);
  /// Makes a sleeping thread ask `has_work` again.
  void offer_work() noexcept { work_.notify_one(); }
  /// Ends the thread's present sleep, or its next one.
  void poke() noexcept;
  /// On a manual clock, waits until the thread has done all that is due, so that a test gives the
  /// same result in every run. On the real clock it returns at once.
  void catch_up(Lock& lock);

  /// A caller waits here for the thread's `announce`, for at most 50 ms and not past `deadline`.
  /// Unless `done` is then true, it calls the user's `cancelled`, with the lock released.
  Result<void> wait(Lock& lock, BootTime deadline, const std::function<bool()>& done,
                    const std::function<bool()>& cancelled);
  void announce() noexcept { changed_.notify_all(); }

  /// Waits up to 3 s for the thread to end. If this returns false, the thread may still be running,
  /// so nothing that it touches may ever be freed.
  bool join(Lock& lock) noexcept;

 private:
  const ClockSource clock_;
  mutable std::mutex mutex_;
  std::condition_variable work_;
  std::condition_variable changed_;
  std::thread thread_;
  bool started_ = false;
  bool running_ = false;
  bool asleep_ = false;
  bool poked_ = false;
  bool stuck_ = false;
};

}  // namespace oncely::os
