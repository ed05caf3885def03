// Every step of the lease protocol is checked against the rules that make it safe. The rules stand
// apart from the code that keeps them, so that one mistake in that code cannot reach the word.

#include <algorithm>

#include "diagnostics/invariant.hpp"
#include "protocol/lease.hpp"

namespace oncely {

void Lease::check_grant(const Input& input, const Grant& before) const {
  const std::optional<Grant>& grant = actions_.open ? actions_.open : actions_.extend;
  if (!grant) return;
  // Only a claim changes the node or the start of a grant.
  INVARIANT(actions_.open || (grant->node == before.node && grant->from == before.from));
  if (!actions_.open && grant->until <= before.until && grant->deadline <= before.deadline) return;

  // A grant begins or grows only when a write is acknowledged where the floor has been checked.
  const auto* written = std::get_if<Result<Written>>(&input);
  INVARIANT(written != nullptr && *written && (*written)->applied &&
            floor_.covers((*written)->store));
  // The grant lies within what that write recorded, on a node that this generator may use.
  INVARIANT(grant->node == written_node_ && grant->until <= written_.slot.mark);
  INVARIANT(grant->from == written_.slot.holder.value().from);
  INVARIANT(nodes() && contains(*nodes(), grant->node));
}

void Lease::check_write(Phase phase, const Slot& base, const Slot& desired) const {
  // A generator never writes to a reserved node, and no grant includes spent ticks.
  INVARIANT(!base.reservation);
  if (base.spent && (phase == Phase::claiming || phase == Phase::renewing)) {
    INVARIANT(desired.mark <= base.spent->from || desired.holder.value().from >= base.spent->until);
  }
  if (phase == Phase::releasing) {
    // A release gives back only ticks of our own grant that the sealed word never used.
    INVARIANT(first_unused_ && desired.mark >= std::min(*first_unused_, base.mark));
    INVARIANT(desired.mark >= grant_.from);
  } else {
    // No other write lowers a mark, and a claim starts at or above the old mark.
    INVARIANT(desired.mark >= base.mark);
    INVARIANT(phase != Phase::claiming || desired.holder.value().from >= base.mark);
  }
}

}  // namespace oncely
