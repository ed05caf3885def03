#pragma once

#include <cstddef>
#include <string>

#include "server/server.hpp"

namespace oncely::server {

/// How many connections the service may have open.
struct Capacity {
  std::size_t connections;
  std::size_t reserve;  ///< The further connections, which may only ask for probes and metrics.
  std::string advice;   ///< What sets the limit, and how to raise it.
};

/// Raises the limit on open files as far as it may go, and shares it out. The registry's share
/// comes first, so that too many clients cannot stop the renewals.
Capacity plan_capacity(const Config& config);

}  // namespace oncely::server
