#pragma once

// Finds a namespace in a registry. Both kinds of generator and the operator's commands start here.

#include <functional>

#include "registry/registry.hpp"

namespace oncely {

/// Reads, and tries again until `timeout` while the registry is out of reach, as in an election.
Result<Snapshot> read_patiently(Registry& registry, const Read& request,
                                std::chrono::milliseconds timeout,
                                const std::function<bool()>& cancelled = {});

/// A namespace with the defaults, every node of `layout`, and a fresh identity.
Namespace new_namespace(const Layout& layout);

/// The namespace record. On `local` it is created with `layout` if it is missing. Nowhere else: a
/// wiped registry must stop a fleet, not hand its IDs out again.
Result<Namespace> find_namespace(Registry& registry, const Layout& layout,
                                 std::chrono::milliseconds timeout, const EventHandler& on_event,
                                 const std::function<bool()>& cancelled = {});

/// Warns that `who` can repeat the IDs of the `local` registry.
void warn_of_local(const EventHandler& on_event, std::string_view who);

}  // namespace oncely
