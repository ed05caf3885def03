#include "admin/reconfigure.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "protocol/changes.hpp"
#include "text/strings.hpp"

namespace oncely {
namespace {

Result<void> check_request(const Editor& editor, const Namespace& wanted) {
  TRY(check_settings(wanted));
  const Namespace& space = editor.space();
  for (const auto& [node, slot] : editor.slots()) {
    const bool leaves = contains(space.nodes, node) && !contains(wanted.nodes, node);
    if (!space.parent || !leaves || !slot.reservation || slot.reserved_by(Reservation::by_range))
      continue;
    return Error(
        ErrorCode::namespace_mismatch,
        fmt::format("{} has reserved node {} for {}, which its parent knows nothing of\n  "
                    "keep that node, or first stop its user and unreserve it",
                    editor.location().describe(), node, in_quotes(slot.reservation->name)));
  }
  if (wanted.lease >= space.lease && wanted.max_drift >= space.max_drift) return {};
  const std::vector<std::string> older = editor.live_holders(true);
  if (older.empty()) return {};
  return Error(
      ErrorCode::namespace_mismatch,
      fmt::format("the lease and max-drift of {} cannot be lowered, because these holders "
                  "run release 0.1.0 and would keep the old ones: {}\n  upgrade them first",
                  editor.location().describe(), first_ten(older)));
}

/// Writes the namespace and then the slots. A generator that has read the old settings also expects
/// an old slot, so its next CAS fails and it reads the new settings.
Result<void> change_reach(Editor& editor, const Namespace& wanted) {
  TRY(editor.change_namespace(
      [&](Namespace& space) { set_reach(space, wanted.lease, wanted.max_drift, editor.now()); }));
  TRY(editor.refresh());
  const bool lowering = editor.space().former_until == Namespace::open_ended;
  Nodes nodes;
  for (const std::uint32_t node : nodes_in(editor.space().nodes)) {
    // No generator can claim an unreadable slot. Only a lowering must reach a claim that is under
    // way, since a shorter grant than the namespace allows does no harm.
    const auto slot = editor.slot(node);
    if (slot && (lowering || editor.live(*slot))) nodes.push_back(node);
  }
  TRY(editor.touch_slots(nodes));
  if (!lowering) return {};
  TRY(editor.refresh());
  return editor.change_namespace(
      [&](Namespace& space) { close_former_reach(space, editor.now()); });
}

/// Opens the nodes of `wanted` that the namespace does not have, or has begun to give up.
Result<void> open_new_nodes(Editor& editor, NodeRange wanted, const std::optional<Parent>& parent) {
  const Namespace& space = editor.space();
  const auto is_new = [&](std::uint32_t node, const Slot& slot) {
    return slot.reservation ? slot.reserved_by(Reservation::by_range)
                            : !contains(space.nodes, node);
  };
  Nodes gained;
  for (const std::uint32_t node : nodes_in(wanted)) {
    if (is_new(node, TRY(editor.slot(node)))) gained.push_back(node);
  }
  if (gained.empty() && nodes_in(wanted, space.nodes).empty()) return {};
  if (space.parent && !parent) {
    return bad_argument(
        fmt::format("{} must first reserve more nodes in its parent, {}; name that with --parent",
                    editor.location().describe(), space.parent->location().describe()));
  }
  WallTime used = editor.seen().floor.time;
  if (space.parent) used = std::max(used, TRY(reserve_in_parent(editor, wanted, parent.value())));
  TRY(editor.change_slots(gained, [&](std::uint32_t node, Slot& slot) {
    if (!is_new(node, slot)) return false;
    reopen(slot, space.layout, std::max(used, editor.now()), editor.now());
    return true;
  }));
  return {};
}

/// The namespace first grows to span both ranges, so that the holders of the nodes that it gives up
/// have somewhere to go. Nodes that lie between the two ranges are barred before that.
Result<void> change_nodes(Editor& editor, NodeRange wanted, const NewSettings& request) {
  const NodeRange old = editor.space().nodes;
  const NodeRange both{std::min(old.first, wanted.first), std::max(old.last, wanted.last)};
  // Another command may be waiting to give up a node that this one opens again.
  TRY(editor.touch_namespace());
  TRY(open_new_nodes(editor, wanted, request.parent));
  const Nodes leaving = nodes_in(both, wanted);
  if (both != old) {
    TRY(editor.change_slots(leaving, [&](std::uint32_t node, Slot& slot) {
      if (contains(old, node) || slot.reservation) return false;
      reserve_slot(slot, outside_the_range(), editor.now());
      return true;
    }));
    TRY(editor.change_namespace([both](Namespace& space) { space.nodes = both; }));
  }
  if (leaving.empty()) return {};
  TRY(take_out_of_use(editor, leaving, outside_the_range(), false, request.patience));
  return editor.change_namespace([wanted](Namespace& space) { space.nodes = wanted; });
}

}  // namespace

Result<void> reconfigure(Editor& editor, const NewSettings& request) {
  Namespace wanted = editor.space();
  wanted.lease = request.lease.value_or(wanted.lease);
  wanted.max_drift = request.max_drift.value_or(wanted.max_drift);
  wanted.nodes = request.nodes.value_or(wanted.nodes);
  TRY(check_request(editor, wanted));
  if (request.parent && !wanted.parent) {
    return bad_argument(editor.location().describe() +
                        " has no parent; to give it one, run `oncely registry init` with --parent");
  }
  if (request.nodes) TRY(change_nodes(editor, wanted.nodes, request));
  if (request.lease || request.max_drift) TRY(change_reach(editor, wanted));
  if (const auto older = editor.live_holders(true); !older.empty()) {
    editor.access().note(
        "these holders run release 0.1.0, and keep their settings until they are "
        "restarted: " +
        first_ten(older));
  }
  return {};
}

}  // namespace oncely
