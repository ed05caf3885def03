#pragma once

// Adds a node's last holder to the history, and decides what a full history forgets.

#include <chrono>
#include <cstdint>

#include "registry/registry.hpp"

namespace oncely {

/// Records the holder that `slot` names, with one read and one write unless another writer comes
/// between. A slot with no holder needs neither, and a second call for the same slot writes
/// nothing.
///
/// Whoever raises a slot's mark or erases its holder should call this first, because the history
/// then keeps the tenure's exact end. A failure loses only history, so the caller can go on.
Result<void> remember_holder(Registry& registry, const Namespace& space, std::uint32_t node,
                             const Slot& slot, const Deadline& deadline,
                             std::chrono::milliseconds keep_for = SnowflakeOptions().history);

}  // namespace oncely
