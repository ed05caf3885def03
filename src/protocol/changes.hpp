#pragma once

// These are the rules by which an operator changes a live namespace. Each function says what one
// record must become. docs/design.md gives the order of the writes, and why it is safe.

#include <chrono>
#include <optional>

#include "protocol/counter.hpp"
#include "protocol/records.hpp"

namespace oncely {

/// Sets the lease and `max_drift`. If their sum falls, the floor goes on covering the former sum.
void set_reach(Namespace& space, std::chrono::milliseconds lease,
               std::chrono::milliseconds max_drift, WallTime now);

/// Lets the former sum run out. Every slot must have been rewritten since `set_reach`, by `now`.
void close_former_reach(Namespace& space, WallTime now);

/// Reserves the node. Its holder is kept, so that its IDs can still be traced.
void reserve_slot(Slot& slot, Reservation reservation, WallTime now);

/// Gives a node to the namespace's generators, from `time` on. Something else may have used any of
/// its earlier ticks.
void reopen(Slot& slot, const Layout& layout, WallTime time, WallTime now);

/// Lowers a mark that a wrong clock has set, and bars the ticks that may have been used instead.
/// Those begin at the end of the unused ticks that follow `earliest`, or else at `used_from`, which
/// an operator vouches for. Returns false, and changes nothing, if neither is known.
[[nodiscard]] bool free_node(Slot& slot, const Layout& layout, WallTime earliest,
                             std::optional<WallTime> used_from);

/// Opens a node on the side of a move that takes it. `source` is the giving side's slot as an
/// acknowledged CAS reserved it, and `floor` is that side's floor afterwards. Returns false, and
/// changes nothing, if the node has been handed over before.
[[nodiscard]] bool take_over(Slot& slot, const Slot& source, const Layout& layout, WallTime floor,
                             WallTime now);

/// Returns how many tickets a move hands over if the operator does not say.
std::uint64_t default_share(const Counter& counter);

/// Moves the old side's counter past `count` tickets, and returns the new side's counter, which
/// gives exactly those. That one may be stored only once the old one's CAS is acknowledged.
Counter split_off(Counter& counter, std::uint64_t count, WallTime now);

/// Returns the counter that takes over for good from `source`, which can give no more tickets. It
/// also lies above `shared`, the taking side's limit, in case the giving side has lost its jump.
Counter successor_of(const Counter& source, std::uint64_t shared, WallTime now);

}  // namespace oncely
