#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "registry/registry.hpp"

namespace oncely {

/// Takes the ticks `[from, until)` of one node for a backfill, and returns that node. No generator
/// and no other backfill has been given any of those ticks, and none ever will be. `space` is the
/// namespace as the caller read it.
///
/// The registry cannot vouch for ticks before the namespace's `not_before` or before a loss. The
/// call then fails, unless the operator vouches for a `node`.
Result<std::uint32_t> take_past_ticks(Registry& registry, const Namespace& space, Tick from,
                                      Tick until, std::optional<std::uint32_t> node,
                                      std::chrono::milliseconds timeout);

}  // namespace oncely
