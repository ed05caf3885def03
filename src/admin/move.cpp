#include "admin/move.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "admin/handover.hpp"
#include "admin/move_target.hpp"
#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "protocol/changes.hpp"
#include "time/times.hpp"

namespace oncely {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

/// Chooses the highest free nodes, until the new side has half of all, or enough for the whole
/// fleet. The old side keeps an eighth of its free nodes, for processes that restart there.
Nodes choose_nodes(const Editor& from, const Editor& to) {
  Nodes free = open_nodes(from);
  const std::size_t given = open_nodes(to).size();
  const std::size_t fleet = from.live_holders().size() + to.live_holders().size();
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
    if (!slot.reservation) reserve_slot(slot, reservation, from.now());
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

}  // namespace

Result<Moved> begin_move(const MoveRequest& request) {
  Editor from = TRY(Editor::open(request.from));
  if (from.space().is_retired() || successor_of(from, request.to)) return finish_move(request);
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
  return Moved{Moved::State::moving, from.location(), to.location(),
               open_nodes(from),     open_nodes(to),  shared_tickets(to)};
}

}  // namespace oncely
