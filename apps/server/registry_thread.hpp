#pragma once

#include <oncely/tickets.hpp>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "registry/registry.hpp"
#include "server/server.hpp"

namespace oncely::server {

/// Waits for the registry on a thread of its own, so that no I/O thread has to. Its calls return at
/// once. If they return nothing, the answer has not arrived and the caller must ask again.
class RegistryThread {
 public:
  RegistryThread(const Config& config, std::string url);
  ~RegistryThread();

  /// Returns the generator of an existing counter. It stays open for the life of this object.
  std::optional<Result<Tickets*>> counter(std::string_view name);

  /// Returns what `registry status --json` prints. The answer is at most about a second old.
  std::optional<Result<std::string>> fleet();

  [[nodiscard]] std::vector<TicketsStats> counter_stats() const;

 private:
  using Clock = std::chrono::steady_clock;

  template <typename T>
  struct Answer {
    std::optional<Result<T>> result;  ///< Empty until the registry has answered.
    Clock::time_point at;
  };

  void run();
  void open_counter(const std::string& name, std::unique_lock<std::mutex>& lock);

  const Config& config_;
  const std::string url_;
  std::atomic<bool> stopping_{false};
  mutable std::mutex mutex_;
  std::condition_variable wanted_;
  std::map<std::string, Tickets, std::less<>> open_;
  std::map<std::string, Answer<Tickets*>, std::less<>> opening_;  // Recent failures stay here too.
  Answer<std::string> fleet_{std::string(), {}};
  std::unique_ptr<Registry> registry_;
  std::thread thread_;
};

}  // namespace oncely::server
