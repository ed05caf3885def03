#pragma once

// What a generator does before it claims: reach the registry, and pin the namespace.

#include <oncely/snowflake.hpp>

#include <functional>
#include <string>

#include "protocol/lease.hpp"
#include "registry/registry.hpp"

namespace oncely {

/// Everything that a keeper needs, in this process or in a forked child.
struct Charter {
  RegistryAddress address;
  SnowflakeOptions options;
  Namespace space;
  NodeRange nodes;
  std::chrono::milliseconds max_drift{};
  std::chrono::milliseconds start_timeout{};
  std::string host_marks{};  ///< The path of that file, on `local`.
};

/// Reads the namespace, creating it on `local`, and checks the options against it.
Result<Charter> read_charter(Registry& registry, RegistryAddress address, SnowflakeOptions options);

/// The namespace that has replaced the charter's on `local`, if the generator can go on in it. The
/// host's marks make that safe, so it is done nowhere else.
std::optional<Namespace> successor_namespace(Registry& registry, Charter charter);

/// The lease's settings for this process.
Lease::Config lease_config(const Charter& charter);

/// Reads, and tries again until `timeout` while the registry is out of reach, as in an election.
Result<Snapshot> read_patiently(Registry& registry, const Read& request,
                                std::chrono::milliseconds timeout,
                                const std::function<bool()>& cancelled = {});

Error cancelled_error();

/// A namespace with the defaults, every node of `layout`, and a fresh identity.
Namespace new_namespace(const Layout& layout);

/// The namespace record. On `local` it is created with `layout` if it is missing. Nowhere else: a
/// wiped registry must stop a fleet, not hand its IDs out again.
Result<Namespace> find_namespace(Registry& registry, const Layout& layout,
                                 std::chrono::milliseconds timeout, const EventHandler& on_event,
                                 const std::function<bool()>& cancelled = {});

}  // namespace oncely
