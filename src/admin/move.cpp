#include "admin/move.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "admin/handover.hpp"
#include "admin/move_target.hpp"
#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "protocol/changes.hpp"
#include "text/strings.hpp"
#include "time/times.hpp"

namespace oncely {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

Nodes open_nodes(const Editor& editor) {
  Nodes nodes = nodes_in(editor.space().nodes);
  std::erase_if(nodes, [&](std::uint32_t node) {
    const auto slot = editor.slot(node);
    return editor.space().is_retired() || !slot || slot->reservation;
  });
  return nodes;
}

std::vector<std::string> all_holders(const Editor& editor) {
  return editor.live_holders([](const Holder& /*holder*/) { return true; });
}

Result<void> check_movable(const Editor& from) {
  if (const auto& link = from.space().moved_from) {
    return Error(
        ErrorCode::namespace_mismatch,
        fmt::format("{} is still being moved from {}\n  first end that move, with --finish "
                    "or --cancel",
                    from.location().describe(), link->location().describe()));
  }
  for (const std::uint32_t node : all_nodes(from)) TRY(from.slot(node));
  return check_counters(from);
}

/// Chooses the highest free nodes, until the new side has half of all, or enough for the whole
/// fleet. The old side keeps an eighth of its free nodes, for processes that restart there.
Nodes choose_nodes(const Editor& from, const Editor& to) {
  Nodes free = open_nodes(from);
  const std::size_t given = open_nodes(to).size();
  const std::size_t fleet = all_holders(from).size() + all_holders(to).size();
  const std::size_t wanted = std::max((free.size() + given + 1) / 2, fleet + fleet / 8);
  const Tick soon = tick_from(from.space().layout, from.now() + from.space().reach());
  std::erase_if(free, [&](std::uint32_t node) {
    const Slot slot = from.slot(node).value();
    return from.live(slot) || slot.mark > soon;
  });
  const std::size_t count =
      std::min(wanted - std::min(wanted, given), free.size() - free.size() / 8);
  return {free.end() - static_cast<std::ptrdiff_t>(count), free.end()};
}

/// Bars on the old side the nodes that the new side is to have, and returns them.
Result<Nodes> bar_old_nodes(Editor& from, const Editor& to, const MoveRequest& request) {
  const Reservation reservation = given_to(to.location());
  if (request.nodes) {
    TRY(take_out_of_use(from, nodes_in(*request.nodes), reservation, false, request.patience));
  }
  const Nodes chosen = request.nodes ? Nodes() : choose_nodes(from, to);
  Nodes nodes;
  Nodes open_on_both;
  for (const std::uint32_t node : all_nodes(from)) {
    const bool barred = TRY(from.slot(node)).reservation.has_value();
    const bool given = !TRY(to.slot(node)).reserved_by(Reservation::by_move);
    if (given && !barred) open_on_both.push_back(node);
    if (given != barred || std::ranges::binary_search(chosen, node)) nodes.push_back(node);
  }
  const auto written = TRY(from.change_slots(nodes, [&](std::uint32_t node, Slot& slot) {
    if (from.live(slot) && !std::ranges::binary_search(open_on_both, node)) return false;
    if (!slot.reservation) slot.reservation = reservation;
    return true;
  }));
  if (!open_on_both.empty()) {
    from.access().note(fmt::format(
        "warning: {} had lost the record of handing over the nodes {}, which is mended now; check "
        "the IDs since then with `oncely audit`",
        from.location().describe(), describe(open_on_both)));
  }
  std::erase_if(nodes, [&](std::uint32_t node) { return !written.contains(node); });
  return nodes;
}

/// Waits until a generator can claim one of the new side's nodes.
Result<void> await_first_node(const Editor& from, const Editor& to) {
  WallTime first = WallTime::max();
  for (const std::uint32_t node : open_nodes(to)) {
    const Slot slot = TRY(to.slot(node));
    first = std::min(first, to.live(slot) ? WallTime() : start_of(to.space().layout, slot.mark));
  }
  if (first == WallTime::max()) {
    return Error(ErrorCode::no_free_node,
                 fmt::format("{} has no free node to hand over\n  stop some of its processes and "
                             "run this command again, or give it --finish once all have stopped",
                             from.location().describe()));
  }
  const milliseconds wait = std::min(std::max(first, to.seen().floor.time) - to.reached(),
                                     longest_floor_wait(from.space(), from.seen().floor));
  if (wait > 1s) {
    to.access().note("waiting: the new registry's first node is free in " + format_duration(wait));
  }
  if (wait > 0ms) to.clock().sleep(wait);
  return {};
}

/// Retires `from`, and hands over all that it has. The new side of the move names `from` until the
/// last write, so that an interrupted command can be told from a complete one.
Result<std::vector<std::string>> retire(Editor& from, Editor& to, bool force) {
  const auto older = from.live_holders([](const Holder& holder) { return !holder.knows_floor; });
  if (!older.empty() && !force && !from.space().is_retired()) {
    return Error(ErrorCode::namespace_mismatch,
                 fmt::format("these holders of {} run release 0.1.0, and would stop without saying "
                             "where the namespace went: {}\n  move or stop them first, or add "
                             "--force, which repeats no ID",
                             from.location().describe(), first_ten(older)));
  }
  std::vector<std::string> stragglers = all_holders(from);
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
    if (!slot.reservation) slot.reservation = given_to(to.location());
    return true;
  }));
  TRY(hand_over_nodes(from, to, nodes));
  TRY(hand_over_counters(from, to));
  copy_history(from, to);
  TRY(to.refresh());
  TRY(to.change_namespace([](Namespace& space) { space.moved_from.reset(); }));
  return stragglers;
}

/// Takes back the nodes of a new side that does not exist. It may have existed and been lost, so
/// they come back above a floor.
Result<void> take_back(Editor& old_side) {
  const Namespace& space = old_side.space();
  TRY(old_side.change_slots(all_nodes(old_side), [&](std::uint32_t /*node*/, Slot& slot) {
    if (!slot.reserved_by(Reservation::by_move)) return false;
    const WallTime now = old_side.now();
    reopen(slot, space.layout, now + floor_distance(space, now), now);
    return true;
  }));
  return old_side.change_namespace([](Namespace& changed) { changed.moved_from.reset(); });
}

Error not_moving(const Editor& from, const NamespaceLocation& to) {
  return {ErrorCode::namespace_mismatch,
          fmt::format("{} is not being moved to {}; `oncely registry status` shows any move",
                      from.location().describe(), to.describe())};
}

Moved outcome(const Editor& from, const Editor& to, std::vector<std::string> stragglers = {}) {
  return {from.location(), to.location(),         open_nodes(from),
          open_nodes(to),  std::move(stragglers), from.space().is_retired()};
}

}  // namespace

Result<Moved> begin_move(const MoveRequest& request) {
  Editor from = TRY(Editor::open(request.from));
  if (from.space().is_retired()) return finish_move(request);
  TRY(check_movable(from));
  const NodeRange owned = from.space().nodes;
  if (const auto& nodes = request.nodes;
      nodes && !(contains(owned, nodes->first) && contains(owned, nodes->last))) {
    return bad_argument(fmt::format("{} owns only the nodes {}; choose among those",
                                    from.location().describe(), describe(owned)));
  }
  Editor to = TRY(open_target(from, request.to));
  const Nodes nodes = TRY(bar_old_nodes(from, to, request));
  TRY(hand_over_nodes(from, to, nodes));
  TRY(share_counters(from, to, request.tickets));
  copy_history(from, to);
  TRY(await_first_node(from, to));
  return outcome(from, to);
}

Result<Moved> finish_move(const MoveRequest& request) {
  Editor from = TRY(Editor::open(request.from));
  const bool resumed = from.space().is_retired();
  if (!resumed) TRY(check_movable(from));
  Editor to = TRY(resumed ? Editor::open(request.to) : open_target(from, request.to));
  if (!names(from.space().moved_to, to)) {
    return namespace_in(from.seen().snapshot, from.location()).error();
  }
  if (!names(to.space().moved_from, from)) return outcome(from, to);
  std::vector<std::string> stragglers = TRY(retire(from, to, request.force));
  return outcome(from, to, std::move(stragglers));
}

Result<Moved> cancel_move(const MoveRequest& request) {
  Editor old_side = TRY(Editor::open(request.from));
  TRY(namespace_in(old_side.seen().snapshot, old_side.location()));
  const NamespaceLocation target = TRY(request.to.connect())->location();
  const Namespace before = old_side.space();
  const std::optional<Link> link = before.moved_to ? before.moved_to : before.moved_from;
  // Returns nothing if the move has not created the namespace, or if that has been lost.
  const auto open_new_side = [&]() -> Result<std::optional<Editor>> {
    auto opened = Editor::open(request.to);
    if (!opened && opened.error().code() != ErrorCode::namespace_missing) return opened.error();
    if (opened && names(link, *opened)) return std::optional(std::move(*opened));
    if (link->registry != target.registry || link->name != target.name) {
      return not_moving(old_side, target);
    }
    return std::optional<Editor>();
  };
  if (!link) {
    // This write makes the first write of an interrupted move fail, if that is still on its way.
    TRY(old_side.change_namespace([](Namespace& /*space*/) {}));
    return Moved{old_side.location(), target, open_nodes(old_side)};
  }
  // Turning the link around decides the matter, since --finish must change the same record. A link
  // that points here already is that of an interrupted cancellation, or of a move the other way.
  if (const auto found = TRY(open_new_side());
      found && !before.moved_to && !found->space().is_retired() && !found->space().moved_from) {
    return not_moving(old_side, target);
  }
  TRY(old_side.change_namespace([&](Namespace& space) {
    space.moved_from = link;
    space.moved_to.reset();
  }));
  TRY(old_side.refresh());
  TRY(old_side.touch_slots(all_nodes(old_side)));
  std::optional<Editor> new_side = TRY(open_new_side());
  std::vector<std::string> stragglers;
  if (new_side) {
    stragglers = TRY(retire(*new_side, old_side, request.force));
  } else {
    TRY(take_back(old_side));
  }
  return Moved{old_side.location(), target, open_nodes(old_side), {}, std::move(stragglers)};
}

}  // namespace oncely
