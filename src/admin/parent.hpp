#pragma once

// A datacenter's namespace can have its nodes reserved in a parent namespace, which then refuses
// them to every other datacenter. Generators never ask the parent.

#include "admin/init.hpp"
#include "admin/reservations.hpp"

namespace oncely {

struct Parent {
  Access access;
  Patience patience{};
};

/// Works like `init_namespace`, but first reserves the nodes in the parent, whose layout is the
/// default. For a namespace that exists, it reserves the nodes that the namespace has.
Result<Initialised> init_with_parent(const Access& access, NamespaceSettings request,
                                     std::chrono::milliseconds slack, const Parent& parent);

/// Reserves `nodes` in the parent that `child` names, and returns the time before which the parent
/// may have used them.
Result<WallTime> reserve_in_parent(const Editor& child, NodeRange nodes, const Parent& parent);

}  // namespace oncely
