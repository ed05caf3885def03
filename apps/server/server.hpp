#pragma once

#include <oncely/snowflake.hpp>

#include <chrono>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>

#include "url/url.hpp"

namespace oncely::server {

struct Config {
  std::optional<Endpoint> http;
  std::optional<Endpoint> resp;
  std::size_t threads = 1;
  std::size_t max_connections = 10'000;
  std::chrono::milliseconds idle_timeout = std::chrono::minutes(5);
  std::string token;  ///< Empty for none.
  std::string tls_certificate;
  std::string tls_key;
  std::optional<std::string> registry;  ///< Nothing means `local`, which only loopback may use.
  SnowflakeOptions snowflake;
  std::function<bool()> stop_requested;
};

/// Serves until `stop_requested`, then drains and releases the nodes. Throws Error if it cannot
/// start.
void serve(const Config& config);

}  // namespace oncely::server
