#pragma once

#include <oncely/snowflake_pool.hpp>

#include <atomic>
#include <deque>
#include <string_view>

#include "server/grant_threads.hpp"
#include "server/registry_thread.hpp"
#include "server/server.hpp"
#include "server/tally.hpp"
#include "server/tracing_thread.hpp"
#include "time/now.hpp"

namespace oncely::server {

/// The state of one I/O thread. It keeps to one generator of the pool, so that the IDs of a
/// connection rise.
struct ThreadState {
  ThreadState(Snowflake& own, std::size_t most_unread)
      : generator(own), most_unread_bytes(most_unread) {}

  Snowflake& generator;
  Tally tally;
  /// While small requests wait for the generator's next tick, large requests let them go first.
  std::size_t small_requests_waiting = 0;
  /// The memory of the replies that wait for their clients to read, and its bound.
  std::size_t unread_bytes = 0;
  const std::size_t most_unread_bytes;
  /// The memory that is set aside for batches that have some of their IDs and wait for the rest.
  std::size_t unfinished_bytes = 0;
};

/// The state that all I/O threads share.
struct Service {
  /// Claims a node for each thread. `exposed` says that HTTP is served beyond loopback.
  Service(const Config& settings, bool exposed, std::size_t connection_limit);

  /// Returns a stable code for why the service should get no traffic, or "" if it is ready.
  [[nodiscard]] std::string_view unready() const;

  /// Checks a caller's token. The time that this takes reveals nothing about the right token.
  [[nodiscard]] bool accepts(std::string_view offered) const;

  /// Whether a generator has, within the last hour, found a loss that its registry did not show.
  [[nodiscard]] bool saw_hidden_loss() const;

  /// Logs an event of one of the service's own generators, or of a client's lease.
  void hear(const Event& event, std::string_view prefix);

  const Config& config;
  const std::size_t most_connections;
  std::atomic<BootTime> hidden_loss_at{BootTime::min()};
  std::deque<ThreadState> threads;
  RegistryThread registry_thread;
  TracingThread tracing_thread;
  GrantThreads grant_threads;
  SnowflakePool pool;
  std::atomic<bool> draining{false};
  std::atomic<std::size_t> connections{0};  ///< Those of the reserve do not count.
  Tally reserve_tally;                      ///< Only the thread that accepts adds to it.
};

/// Returns the reply to GET /v1/status. `fleet` is the fleet's JSON, or why it could not be read.
std::string status_json(const Service& service, const Result<std::string>& fleet);

/// Returns the reply to GET /metrics.
std::string metrics_text(const Service& service);

}  // namespace oncely::server
