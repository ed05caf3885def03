#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "admin/tracing.hpp"

namespace oncely::server {

/// Looks up the holders of IDs on a thread and a connection of its own, so that neither the I/O
/// threads nor the opening of counters wait for it. Callers share its reads, which are rationed.
class TracingThread {
 public:
  using Clock = std::chrono::steady_clock;

  explicit TracingThread(std::unique_ptr<Registry> registry);
  ~TracingThread();

  /// Returns at once. If it returns nothing, the caller must ask again with the same `asked`, which
  /// is when the caller got the ID.
  std::optional<Trace> trace(const Origin& origin, Clock::time_point asked);

 private:
  struct Answer {
    std::shared_ptr<const History> history;
    Clock::time_point began;
    Clock::time_point ended;
  };

  void run();
  void read_wanted(std::unique_lock<std::mutex>& lock);

  std::atomic<bool> stopping_{false};
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::uint32_t> wanted_;  // A node stays here until its read has ended.
  std::map<std::uint32_t, Answer> answers_;
  std::optional<Error> failure_;  // It is set if the last read failed.
  Clock::time_point failed_at_;
  std::unique_ptr<Registry> registry_;
  std::thread thread_;
};

}  // namespace oncely::server
