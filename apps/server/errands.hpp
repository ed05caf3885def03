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

/// Does on a thread of its own whatever must wait for a registry. Its calls return at once, with
/// nothing if the answer is not in yet; the caller asks again.
class Errands {
 public:
  Errands(const Config& config, std::string url);
  Errands(const Errands&) = delete;
  Errands& operator=(const Errands&) = delete;
  ~Errands();

  /// The generator of an existing counter. It stays open for the life of this object.
  std::optional<Result<Tickets*>> counter(std::string_view name);

  /// What `registry status --json` prints, about a second old at most.
  std::optional<Result<std::string>> fleet();

  [[nodiscard]] std::vector<TicketsStats> counter_stats() const;

 private:
  using Clock = std::chrono::steady_clock;

  template <typename T>
  struct Answer {
    std::optional<Result<T>> result;  ///< Nothing while it is wanted.
    Clock::time_point at;
  };

  void run();
  void open_counter(const std::string& name, std::unique_lock<std::mutex>& lock);
  void look_at_fleet(std::unique_lock<std::mutex>& lock);

  const Config& config_;
  const std::string url_;
  std::atomic<bool> stopping_{false};
  mutable std::mutex mutex_;
  std::condition_variable wanted_;
  std::map<std::string, Tickets, std::less<>> open_;
  std::map<std::string, Answer<Tickets*>, std::less<>> opening_;  // and recent failures
  Answer<std::string> fleet_{std::string(), {}};
  std::unique_ptr<Registry> registry_;
  std::thread thread_;
};

}  // namespace oncely::server
