#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "time/now.hpp"

namespace oncely::os {

/// Runs many jobs on few threads. A job takes turns: it runs until it has nothing to do, and says
/// when its next turn is due. No job runs on two threads at once.
///
/// One job has one thread. Several jobs have two, so that one thread can watch the clock while the
/// other is in a call. More threads start only while turns are waiting, and end when none is.
class SharedThreads {
 public:
  /// No more threads than this ever run, however many turns hang.
  static constexpr std::size_t most_threads = 32;
  /// A turn that has lasted this long counts as hung, and no other turn waits for it.
  static constexpr std::chrono::milliseconds hung_after{100};

  struct Turn {
    BootTime due{};
    bool urgent = false;  ///< Among the turns that are due, the urgent ones go first.
  };

  struct Job {
    /// Returns the next turn, or nothing if the job is finished. It must not throw.
    std::function<std::optional<Turn>()> take_turn;
    /// This is called after the last turn, and from then on the job may be destroyed.
    std::function<void()> finished;

   private:
    friend class SharedThreads;
    Turn next_;
    std::optional<BootTime> running_since_;
  };

  /// Up to `at_once` turns run side by side, not counting those that are hung.
  explicit SharedThreads(std::size_t at_once) : at_once_(at_once) {}
  SharedThreads(const SharedThreads&) = delete;
  SharedThreads& operator=(const SharedThreads&) = delete;
  /// Waits for the threads to end. Every job must have finished.
  ~SharedThreads();

  /// Adds a job, whose first turn is due at once. It throws if there is no thread to run it.
  void add(Job& job);
  /// Makes the job's next turn due at once.
  void wake(Job& job) noexcept;

 private:
  using Lock = std::unique_lock<std::mutex>;
  using Threads = std::list<std::thread>;

  void keep_a_thread_free();
  void work(Threads::iterator self) noexcept;
  void run(Job& job, Lock& lock);
  [[nodiscard]] Job* first_in_line(BootTime now) const;
  [[nodiscard]] BootTime room_at(BootTime now) const;

  const std::size_t at_once_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Job*> jobs_;
  Threads threads_;
  std::thread last_ended_;  // The next thread that ends, or the destructor, joins this one.
  std::size_t busy_ = 0;
};

}  // namespace oncely::os
