#pragma once

// What a generator does before it claims: reach the registry, and pin the namespace.

#include <oncely/snowflake.hpp>

#include <functional>
#include <string>

#include "protocol/lease.hpp"
#include "registry/registry.hpp"

namespace oncely {

/// Everything that a keeper needs, in this process or in a forked child.
struct SnowflakeConfig {
  RegistryAddress address;
  SnowflakeOptions options;
  Namespace space;
  NodeRange nodes;
  std::chrono::milliseconds max_drift{};
  std::chrono::milliseconds start_timeout{};
  std::string host_marks{};  ///< The path of that file, on `local`.

  [[nodiscard]] const os::ClockSource& clock() const { return traits_of(address.location).clock; }
};

/// Reads the namespace, creating it on `local`, and checks the options against it.
Result<SnowflakeConfig> resolve_config(Registry& registry, RegistryAddress address,
                                       SnowflakeOptions options);

/// The namespace that has replaced the config's on `local`, if the generator can go on in it. The
/// host's marks make that safe, so it is done nowhere else.
Result<Namespace> successor_namespace(Registry& registry, SnowflakeConfig config);

/// The lease's settings for this process.
Lease::Config lease_config(const SnowflakeConfig& config);

}  // namespace oncely
