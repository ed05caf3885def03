#pragma once

#include <oncely/admin.hpp>

#include <chrono>

#include "registry/registry.hpp"

namespace oncely {

struct Initialised {
  Namespace space;
  bool created = false;
};

/// Creates the namespace, or checks that the existing one is as requested. It never changes one. An
/// existing `not_before` may differ by `slack`, as a time such as "+70s" does between two runs.
Result<Initialised> init_namespace(Registry& registry, const NamespaceSettings& request,
                                   std::chrono::milliseconds timeout,
                                   std::chrono::milliseconds slack = {});

}  // namespace oncely
