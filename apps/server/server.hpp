#pragma once

#include <oncely/snowflake.hpp>

#include <chrono>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>

#include "server/protocols.hpp"
#include "url/url.hpp"

namespace oncely::server {

struct Config {
  /// Where to listen for each of `protocols`. One without an address is not served.
  std::array<std::optional<Endpoint>, protocols.size()> addresses;
  std::size_t threads = 1;
  std::size_t max_connections = 10'000;
  std::chrono::milliseconds idle_timeout = std::chrono::minutes(5);
  std::string token;  ///< If it is empty, callers need no token.
  std::string tls_certificate;
  std::string tls_key;
  std::optional<std::string> registry;  ///< If unset, it is `local` and addresses must be loopback.
  SnowflakeOptions snowflake;
  std::optional<NodeRange> client_nodes;  ///< The nodes that grants may use.
  std::optional<std::uint64_t> max_nodes_per_client;
  std::size_t grant_connections = 2;
  std::function<bool()> stop_requested;
};

/// Serves until `stop_requested`, then drains and releases the nodes. Throws Error if it cannot
/// start.
void serve(const Config& config);

}  // namespace oncely::server
