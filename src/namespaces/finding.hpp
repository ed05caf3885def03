#pragma once

// Finds a namespace in a registry. Both kinds of generator and the operator's commands start here.

#include <functional>

#include "registry/registry.hpp"

namespace oncely {

/// Reads, and retries until `timeout` while the registry is out of reach, as during an election.
Result<Snapshot> read_patiently(Registry& registry, const Read& request,
                                std::chrono::milliseconds timeout,
                                const std::function<bool()>& cancelled = {});

/// Returns a namespace with the default settings, every node of `layout`, and a fresh identity.
Namespace new_namespace(const Layout& layout);

/// Reads the namespace record. On `local` and in memory, a missing one is created with `layout`. No
/// other registry does that, since a wiped registry must stop a fleet and not repeat its IDs.
Result<Namespace> find_namespace(Registry& registry, const Layout& layout,
                                 std::chrono::milliseconds timeout, const EventHandler& on_event,
                                 const std::function<bool()>& cancelled = {});

/// Warns that `who` can repeat the IDs of the `local` registry.
void warn_of_local(const EventHandler& on_event, std::string_view who);

}  // namespace oncely
