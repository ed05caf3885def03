#pragma once

#include <oncely/admin.hpp>

#include <chrono>
#include <functional>

#include "registry/registry.hpp"

namespace oncely {

struct Initialised {
  Namespace space;
  bool created = false;
};

/// Checks the bounds of the lease, `max_drift` and the nodes.
Result<void> check_settings(const Namespace& space);

/// Is called with a new namespace that has passed every check, and may still change or refuse it.
using BeforeCreating = std::function<Result<void>(Namespace& space)>;

/// Creates the namespace, or checks that the existing one is as requested. It never changes one. An
/// existing `not_before` may differ by `slack`, as a time such as "+70s" does between two runs.
Result<Initialised> init_namespace(Registry& registry, const NamespaceSettings& request,
                                   std::chrono::milliseconds timeout,
                                   std::chrono::milliseconds slack = {},
                                   const BeforeCreating& before_creating = {});

}  // namespace oncely
