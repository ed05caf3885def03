#pragma once

// These functions move a slot's mark, and keep its spent and unused ticks in step with it.

#include "protocol/records.hpp"

namespace oncely {

/// Raises the mark to `tick`, unless it is higher. A mark that would enter the spent ticks goes to
/// their end.
void raise_mark(Slot& slot, Tick tick);

/// Works like `raise_mark`, for ticks that nobody is given. It records them as unused if they make
/// up an hour or more. The record does not know of lost grants, so it holds only above the floor.
void skip_to(Slot& slot, Tick tick, const Layout& layout);

/// A holder calls this before each write. Someone else may have skipped ticks of its node, which
/// the holder's next grant will include.
void forget_unused_from(Slot& slot, Tick tick);

/// Makes `slot` also cover what `other`, the same node's slot in another registry, has promised.
void merge_marks(Slot& slot, const Slot& other, const Layout& layout);

/// Takes `ticks` for a backfill, either from the unused ticks or from above the mark of a node that
/// has no holder. Returns false, and changes nothing, if any of them may have been promised.
[[nodiscard]] bool take_ticks(Slot& slot, TickSpan ticks, const Layout& layout, WallTime now);

/// Stamps the slot. A holder of any release that sees the stamp claims another node, and does not
/// take the change for a loss.
void stamp(Slot& slot, WallTime now);

/// Erases the holder, and stamps the slot.
void erase_holder(Slot& slot, WallTime now);

}  // namespace oncely
