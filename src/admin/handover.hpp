#pragma once

// These are the steps by which a move hands a namespace's records from one registry to another. In
// each, the giving side is barred by an acknowledged CAS before the taking side is opened.

#include <optional>

#include "admin/editor.hpp"

namespace oncely {

/// Returns the namespace's nodes, and any others that have a slot.
Nodes all_nodes(const Editor& editor);

/// The reservation of a node on the side that gives it to `taker`.
Reservation given_to(const NamespaceLocation& taker);

/// Opens `nodes` on `to`. The caller must have rewritten their slots on `from`, each with a
/// reservation.
Result<void> hand_over_nodes(Editor& from, Editor& to, const Nodes& nodes);

/// Fails if a counter is corrupt or frozen, since nobody then knows which tickets are unused.
Result<void> check_counters(const Editor& from);

/// Gives each counter on `to` a range of `count` tickets, or of the default share, which `from`
/// then skips. A counter that has half of that left, and is not frozen, stays as it is.
Result<void> share_counters(Editor& from, Editor& to, std::optional<std::uint64_t> count);

/// Makes each counter on `to` go on above that on `from`, which must be retired.
Result<void> hand_over_counters(Editor& from, Editor& to);

/// Adds the history of `from` to that of `to`. A failure only gives a warning.
void copy_history(Editor& from, Editor& to);

}  // namespace oncely
