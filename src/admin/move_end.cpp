// A move ends when one side is retired, and the other has taken over all that it had.

#include <fmt/core.h>

#include "admin/move.hpp"
#include "admin/move_target.hpp"
#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "protocol/changes.hpp"
#include "text/strings.hpp"

namespace oncely {
namespace {

Error mismatch(std::string why) { return {ErrorCode::namespace_mismatch, std::move(why)}; }

Error not_moving(const NamespaceLocation& from, const NamespaceLocation& to) {
  return mismatch(
      fmt::format("{} is not being moved to {}; `oncely registry status` shows any move",
                  from.describe(), to.describe()));
}

bool lies_at(const std::optional<Link>& link, const NamespaceLocation& location) {
  return link && link->registry == location.registry && link->name == location.name;
}

Result<void> check_first_release(const Editor& side, bool force) {
  const std::vector<std::string> older = side.live_holders(true);
  if (older.empty() || force || side.space().is_retired()) return {};
  return mismatch(
      fmt::format("these holders of {} run release 0.1.0, and would stop without saying "
                  "where the namespace went: {}\n  move or stop them first, or add "
                  "--force, which repeats no ID",
                  side.location().describe(), first_ten(older)));
}

/// Retires `from`, and hands over all that it has. `to` names `from` in `moved_from` until the last
/// write, so that an interrupted command can be told from a complete one.
Result<void> retire(Editor& from, Editor& to) {
  TRY(from.change_namespace([&](Namespace& space) {
    if (!space.is_retired()) space.retired = from.now();
    space.moved_to = link_to(to);
    space.moved_from.reset();
  }));
  TRY(from.refresh());
  Nodes nodes = all_nodes(from);
  // A cancelled move may not have replaced every slot of an earlier namespace on the new side.
  std::erase_if(nodes, [&](std::uint32_t node) {
    const auto taker = to.slot(node);
    return !from.slot(node) && taker && !taker->reserved_by(Reservation::by_move);
  });
  TRY(from.change_slots(nodes, [&](std::uint32_t /*node*/, Slot& slot) {
    if (!slot.reservation) reserve_slot(slot, given_to(to.location()), from.now());
    return true;
  }));
  // If a backup has brought `from` back, `to` has had everything before.
  if (!names(to.space().moved_from, from)) return {};
  TRY(hand_over_nodes(from, to, nodes));
  TRY(hand_over_counters(from, to));
  copy_history(from, to);
  TRY(to.refresh());
  return to.change_namespace(
      [](Namespace& space) { space.predecessor = std::exchange(space.moved_from, std::nullopt); });
}

/// Takes the nodes of a side that does not exist. It may have existed and been lost, so they come
/// above a floor.
Result<void> take_without_source(Editor& side) {
  const Namespace& space = side.space();
  TRY(side.change_slots(all_nodes(side), [&](std::uint32_t /*node*/, Slot& slot) {
    if (!slot.reserved_by(Reservation::by_move)) return false;
    const WallTime now = side.now();
    reopen(slot, space.layout, now + floor_distance(space, now), now);
    return true;
  }));
  TRY(freeze_shared_counters(side));
  return side.change_namespace([](Namespace& changed) {
    changed.predecessor = std::exchange(changed.moved_from, std::nullopt);
  });
}

/// Opens the side that `link` names, or returns nothing if that is not where `access` leads. With
/// `lost`, a registry that cannot be used counts as not having it.
Result<std::optional<Editor>> open_linked(const Access& access, const std::optional<Link>& link,
                                          bool lost) {
  auto side = Editor::open(access);
  if (side && names(link, *side)) return std::optional(std::move(*side));
  if (side || lost || side.error().code() == ErrorCode::namespace_missing) {
    return std::optional<Editor>();
  }
  return side.error();
}

void warn_of_restore(const Editor& restored) {
  restored.access().note(fmt::format(
      "warning: {} had been retired, and a backup brought it back. It is retired again now; check "
      "with `oncely audit` what it gave out meanwhile",
      restored.location().describe()));
}

/// Finishes a move whose old side cannot be opened.
Result<Moved> finish_without_old_side(const MoveRequest& request, const Error& why) {
  const NamespaceLocation from = TRY(request.from.connect())->location();
  auto to = Editor::open(request.to);
  if (!to) return why;
  const bool done = lies_at(to->space().predecessor, from) && !to->space().is_moving();
  if (!done && !lies_at(to->space().moved_from, from)) return why;
  if (!request.lost) {
    return why.code() == ErrorCode::namespace_missing ? side_is_gone(from, "--finish") : why;
  }
  if (!done) TRY(take_without_source(*to));
  return Moved{Moved::State::finished, from, to->location(), {}, open_nodes(*to)};
}

}  // namespace

Result<Moved> finish_move(const MoveRequest& request) {
  auto opened = Editor::open(request.from);
  if (!opened) return finish_without_old_side(request, opened.error());
  Editor& from = *opened;
  std::optional<Editor> to = successor_of(from, request.to);
  const bool restored = to && !from.space().is_retired();
  if (!to && from.space().is_retired()) {
    to = TRY(open_linked(request.to, from.space().moved_to, false));
    if (!to) return namespace_in(from.seen().snapshot, from.location()).error();
  } else if (!to) {
    if (!from.space().moved_to && !request.force) {
      return mismatch(from.location().describe() +
                      " is not being moved yet, so --finish would stop all its generators\n  run "
                      "this command without --finish first, or add --force if none is running");
    }
    TRY(check_movable(from));
    TRY(check_first_release(from, request.force));
    to = TRY(open_target(from, request.to));
  }
  TRY(retire(from, to.value()));
  if (restored) warn_of_restore(from);
  return Moved{Moved::State::finished, from.location(), to->location(), {}, open_nodes(*to), {},
               from.live_holders()};
}

Result<Moved> cancel_move(const MoveRequest& request) {
  Editor old_side = TRY(Editor::open(request.from));
  TRY(namespace_in(old_side.seen().snapshot, old_side.location()));
  const NamespaceLocation target = TRY(request.to.connect())->location();
  const Namespace before = old_side.space();
  const std::optional<Link> link = before.moved_to     ? before.moved_to
                                   : before.moved_from ? before.moved_from
                                                       : before.predecessor;
  std::optional<Editor> new_side = TRY(open_linked(request.to, link, request.lost));
  if (new_side ? names(new_side->space().predecessor, old_side)
               : successor_of(old_side, request.to).has_value()) {
    return mismatch(
        fmt::format("the move to {} has been finished, and a backup has brought {} back\n"
                    "  run this command with --finish, to retire it again",
                    target.describe(), old_side.location().describe()));
  }
  if (before.is_moving() && !new_side && !lies_at(link, target))
    return not_moving(old_side.location(), target);
  if (new_side) {
    // A link that points here is that of an interrupted cancellation, or of a move the other way.
    const Namespace& other = new_side->space();
    if (before.moved_from && !other.is_retired() && !other.moved_from)
      return not_moving(old_side.location(), target);
    TRY(check_first_release(*new_side, request.force));
  } else if (before.is_moving() && has_barred_nodes(old_side) && !request.lost) {
    return side_is_gone(target, "--cancel");
  }
  // Turning the link around decides the matter, since --finish must change the same record. With no
  // link, the write still makes that of an interrupted move fail, if that is on its way.
  TRY(old_side.change_namespace([&](Namespace& space) {
    if (before.is_moving()) space.moved_from = link;
    space.moved_to.reset();
  }));
  if (before.is_moving()) {
    TRY(old_side.refresh());
    TRY(old_side.touch_slots(all_nodes(old_side)));
    // A move that was under way may have created the new side, or handed over nodes, until now.
    new_side = TRY(open_linked(request.to, link, request.lost));
    if (!new_side && has_barred_nodes(old_side) && !request.lost)
      return side_is_gone(target, "--cancel");
    if (!new_side) TRY(take_without_source(old_side));
  }
  Moved moved{Moved::State::cancelled, old_side.location(), target};
  if (new_side) {
    const bool restored = !before.is_moving() && !new_side->space().is_retired();
    TRY(retire(*new_side, old_side));
    if (restored) warn_of_restore(*new_side);
    moved.stragglers = new_side->live_holders();
  }
  moved.on_old = open_nodes(old_side);
  return moved;
}

}  // namespace oncely
