#pragma once

// These are the rules of `registry recover`, which an operator runs after a hidden loss. Each
// function says what one record must become. The caller writes the records in this order:
//
// 1. The floor, which alone protects the generators of this release.
// 2. Every counter, and then every node's mark. Release 0.1.0 knows no floor, so it needs these.
// 3. Every node's stamp, `Slot::recovered`. A stamp makes a running holder claim another node. If
//    a slot were stamped before every mark had been raised, that holder could take a node whose
//    mark is still too low.

#include <cstdint>
#include <string_view>

#include "protocol/counter.hpp"
#include "protocol/floor.hpp"

namespace oncely {

/// Fails unless the store's clock agrees with the operator's. The holders in a backup get no vote,
/// because they would agree with a clock as old as the backup, which would set the marks too low.
Result<void> check_operators_clock(const StoreState& store, const Namespace& space,
                                   const NamespaceLocation& location, BootTime sent, Now now);

/// A holder of release 0.1.0 keeps the lease that it started with. So if `all` shows such a holder,
/// this returns the namespace as if its former, longer lease were still in use.
Namespace with_every_lease(Namespace space, const Snapshot& all, const NamespaceLocation& location);

/// Returns the floor after a new loss. With `force`, it trusts `now` and not the store's clock.
Floor recovered_floor(Floor floor, const Namespace& space, const StoreState& store, WallTime now,
                      bool force, const FreshToken& fresh_token);

/// Freezes a counter that has no ceiling, and moves any other counter's mark up to its ceiling.
/// `force` means that the store's clock cannot be believed, so it freezes both kinds.
Result<Counter> recovered_counter(const Snapshot& seen, std::string_view name,
                                  const Namespace& space, const NamespaceLocation& location,
                                  const Floor& floor, bool force);

/// Raises the node's mark beyond every lost grant, and mends a corrupt slot. `now` must be read
/// afresh for each write, because a holder may have renewed since the recovery began.
Result<Slot> recovered_slot(const Snapshot& seen, std::uint32_t node, const Namespace& space,
                            const NamespaceLocation& location, WallTime now, bool stamping);

}  // namespace oncely
