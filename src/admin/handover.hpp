#pragma once

// These are the steps by which a move hands a namespace's records from one registry to another. In
// each, the giving side is barred by an acknowledged CAS before the taking side is opened.

#include <optional>

#include "admin/editor.hpp"

namespace oncely {

/// Returns the namespace's nodes, and any others that have a slot.
Nodes all_nodes(const Editor& editor);

/// Returns the nodes that this side's generators may use.
Nodes open_nodes(const Editor& editor);

/// Returns whether a move has barred any node on this side.
bool has_barred_nodes(const Editor& editor);

/// The reservation of a node on the side that gives it to `taker`.
Reservation given_to(const NamespaceLocation& taker);

/// Opens `nodes` on `to`. The caller must have rewritten their slots on `from`, each with a
/// reservation.
Result<void> hand_over_nodes(Editor& from, Editor& to, const Nodes& nodes);

/// Fails if the namespace is still being moved here, if a record is corrupt, or if a counter is
/// frozen, since nobody then knows which of its tickets are unused.
Result<void> check_movable(const Editor& from);

/// Fails if the new side has a counter with no limit, which release 0.1.0 can create there.
Result<void> check_new_counters(const Editor& to);

/// The tickets that a counter on the new side may still give.
struct SharedTickets {
  std::string counter;
  std::uint64_t first = 0;
  std::uint64_t last = 0;
};
std::vector<SharedTickets> shared_tickets(const Editor& to);

/// Lifts the limits and freezes those counters, since the old side's marks are lost for good.
Result<void> freeze_shared_counters(Editor& side);

/// Gives each counter on `to` a range of `count` tickets, or of the default share, which `from`
/// then skips. A counter that has over half of that left, and is not frozen, stays as it is.
Result<void> share_counters(Editor& from, Editor& to, std::optional<std::uint64_t> count);

/// Makes each counter on `to` go on above that on `from`, which must be retired.
Result<void> hand_over_counters(Editor& from, Editor& to);

/// Adds the history of `from` to that of `to`. A failure only gives a warning.
void copy_history(Editor& from, Editor& to);

}  // namespace oncely
