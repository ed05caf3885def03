#pragma once

#include <oncely/result.hpp>

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "os/clock_source.hpp"

namespace oncely::os {

/// A generator's background thread, with the lock and the waits that it shares with callers. Every
/// member but `lock` must be called with that lock held.
class KeeperThread {
 public:
  using Lock = std::unique_lock<std::mutex>;

  explicit KeeperThread(ClockSource clock);
  KeeperThread(const KeeperThread&) = delete;
  KeeperThread& operator=(const KeeperThread&) = delete;
  ~KeeperThread();

  [[nodiscard]] Lock lock() const { return Lock(mutex_); }

  /// Runs `body` on the thread, unless that has been done before. `body` must not throw.
  void start(std::function<void()> body);

  /// The thread calls this. It returns at `until`, when `has_work` says so, or after a `poke`.
  void sleep(Lock& lock, BootTime until, const std::function<bool()>& has_work);
  /// Makes a sleeping thread ask `has_work` again.
  void offer_work() noexcept { work_.notify_one(); }
  /// Ends the thread's present sleep, or its next one.
  void poke() noexcept;

  /// A caller waits here for the thread's `announce`, for 50 ms or until `deadline` at most. Then
  /// the user's `cancelled` is asked without the lock, unless `done` says that the wait is over.
  Result<void> wait(Lock& lock, BootTime deadline, const std::function<bool()>& done,
                    const std::function<bool()>& cancelled);
  void announce() noexcept { changed_.notify_all(); }

  /// Waits up to 3 s for the thread to end. If this returns false, the thread may still be running,
  /// so nothing that it touches may ever be freed.
  bool join(Lock& lock) noexcept;

 private:
  void catch_up();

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
