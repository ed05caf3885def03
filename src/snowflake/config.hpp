#pragma once

// Before a generator claims a node, it reads its namespace and checks its options against it.

#include <oncely/snowflake.hpp>

#include <string>

#include "protocol/lease.hpp"
#include "registry/registry.hpp"

namespace oncely {

/// Holds everything that a keeper needs, in this process or in a forked child.
struct SnowflakeConfig {
  RegistryAddress address;
  SnowflakeOptions options;
  Namespace space;  ///< The namespace as it was at `open`. The lease follows later changes.
  std::chrono::milliseconds start_timeout{};
  std::string host_marks{};  ///< The path of the host's marks file. Only `local` has one.

  [[nodiscard]] const os::ClockSource& clock() const { return traits_of(address.location).clock; }
};

/// Returns the nodes to which the options restrict a generator, if they do.
std::optional<NodeRange> wanted_nodes(const SnowflakeOptions& options);

/// Reads the namespace, creating it on `local`, and checks the options against it.
Result<SnowflakeConfig> resolve_config(Registry& registry, RegistryAddress address,
                                       SnowflakeOptions options);

/// Returns the namespace that has replaced the config's on `local`, if the generator's options fit
/// it. Only the host's marks make such a move safe, so no other registry allows it.
Result<Namespace> successor_namespace(Registry& registry, SnowflakeConfig config);

Lease::Config lease_config(const SnowflakeConfig& config);

}  // namespace oncely
