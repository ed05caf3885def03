#pragma once

#include <oncely/snowflake.hpp>

#include <atomic>
#include <deque>
#include <string_view>

#include "server/errands.hpp"
#include "server/server.hpp"
#include "server/tally.hpp"
#include "time/now.hpp"

namespace oncely::server {

/// What belongs to one I/O thread: a generator with a node of its own, and its counts.
struct Desk {
  explicit Desk(Snowflake opened) : generator(std::move(opened)) {}

  Snowflake generator;
  Tally tally;
  std::size_t small_orders_waiting = 0;  ///< At the bit budget, large orders give way to them.
};

/// What all threads share.
struct Service {
  /// Claims a node for each thread.
  explicit Service(const Config& settings);
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  ~Service();

  /// Why the service should get no traffic, as a stable code. Empty if it is ready.
  [[nodiscard]] std::string_view unready() const;

  /// Takes the same time whatever the token is.
  [[nodiscard]] bool accepts(std::string_view offered) const;

  /// Whether a generator has, within the last hour, found a loss that its registry did not show.
  [[nodiscard]] bool saw_hidden_loss() const;

  const Config& config;
  std::atomic<BootTime> hidden_loss_at{BootTime::min()};
  std::deque<Desk> desks;
  Errands errands;
  std::atomic<bool> draining{false};
  std::atomic<std::size_t> connections{0};
};

/// This process's part of GET /v1/status, with `fleet` or why there is none.
std::string status_json(const Service& service, const Result<std::string>& fleet);

/// GET /metrics
std::string metrics_text(const Service& service);

}  // namespace oncely::server
