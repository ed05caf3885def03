#pragma once

// A wrong clock cannot repeat an ID, but a host that thinks it is 2090 could reserve a node for 60
// years. So before a mark is written, one witness must agree with the wall clock: the registry's
// own clock, or most live holders. Either is enough, so one wrong clock cannot lock the fleet out.

#include <oncely/result.hpp>

#include <chrono>
#include <optional>
#include <string_view>

#include "protocol/messages.hpp"
#include "protocol/records.hpp"

namespace oncely {

inline constexpr std::chrono::seconds clock_tolerance{10};

/// Returns how far beyond the store's clock a grant may reach. The floor relies on this limit.
inline std::chrono::milliseconds longest_grant(const Namespace& space) {
  return space.reach() + clock_tolerance;
}

/// Returns the wall clock minus `registry_clock`, which was read between `sent` and `now`.
std::chrono::milliseconds clock_offset(WallTime registry_clock, BootTime sent, Now now);

bool registry_agrees(const StoreState& store, BootTime sent, Now now);

/// Fails unless the registry's clock or most live holders agree with the wall clock. `snapshot`
/// must hold the whole namespace. The holder of `own_claim` is the caller, and has no vote.
Result<void> check_clock(const Snapshot& snapshot, const Namespace& space,
                         const NamespaceLocation& location, std::string_view own_claim,
                         BootTime sent, Now now);

/// Returns whether the wall clock has moved against the boot clock by more than `limit`.
bool clock_moved(Now earlier, Now now, std::chrono::milliseconds limit = clock_tolerance);

}  // namespace oncely
