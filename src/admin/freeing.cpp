#include "admin/freeing.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "protocol/changes.hpp"
#include "protocol/marks.hpp"
#include "time/times.hpp"

namespace oncely {
namespace {

using namespace std::chrono_literals;

/// The slot shows nothing if the clock jumped while the node was held, or if release 0.1.0 wrote
/// it.
Error cannot_tell_used_ticks(const Editor& editor, std::uint32_t node, const Slot& slot) {
  const Layout& layout = editor.space().layout;
  const WallTime mark = start_of(layout, slot.mark);
  std::string hint;
  if (slot.holder) {
    // A clock that jumped once has since run for no longer than the holder has had the node.
    const WallTime from = start_of(layout, slot.holder->from);
    const WallTime first =
        from > editor.now() ? from : mark - (editor.now() - from) - editor.space().reach();
    hint = fmt::format(
        ". If only {} had a wrong clock on it, and that clock was set only once, {} is safe",
        describe(*slot.holder), format_time(std::chrono::floor<std::chrono::hours>(first - 1h)));
  }
  return {ErrorCode::clock_untrusted,
          fmt::format("node {0} is promised until {1}, and its slot does not show which of those "
                      "ticks were used\n  stop its last holder, and add --node {0} --used-from "
                      "TIME, with a time before the node's earliest ID that lies in the future{2}",
                      node, format_time(mark), hint)};
}

}  // namespace

bool is_far_ahead(const Slot& slot, const Namespace& space, const Floor& floor, WallTime now) {
  const auto usual = std::max(longest_floor_wait(space, floor), space.former_reach);
  return !slot.reservation &&
         start_of(space.layout, slot.mark) > std::max(now, space.not_before) + usual + 1h;
}

Result<Freed> free_nodes(Editor& editor, std::optional<std::uint32_t> node,
                         std::optional<WallTime> used_from) {
  const Namespace& space = editor.space();
  const Floor& floor = editor.seen().floor;
  if (node && !contains(space.nodes, *node)) {
    return bad_argument(fmt::format("{} owns only the nodes {}; choose among those",
                                    editor.location().describe(), describe(space.nodes)));
  }
  if (node) TRY(editor.slot(*node));
  if (used_from && *used_from < editor.now() + floor_distance(space, editor.now()) + 1h) {
    return bad_argument("--used-from must be over an hour away, or the node would not be of use");
  }
  Nodes far;
  for (const auto& [number, slot] : editor.slots()) {
    if (node.value_or(number) == number && is_far_ahead(slot, space, floor, editor.now())) {
      far.push_back(number);
    }
  }
  const auto change = [&](std::uint32_t /*node*/, Slot& slot) {
    const WallTime now = editor.now();
    if (!is_far_ahead(slot, space, floor, now)) return false;
    // A holder whose clock has been set right may have minted in its grant until now, and may go on
    // until its deadline. The distance of a floor covers that.
    const WallTime earliest =
        std::max(floor.time, used_from ? now + floor_distance(space, now) : now);
    if (!free_node(slot, space.layout, earliest, used_from)) return false;
    erase_holder(slot, now);
    return true;
  };
  Freed freed{TRY(editor.change_slots(far, change))};
  for (const std::uint32_t number : far) {
    if (freed.slots.contains(number)) continue;
    freed.left.push_back(cannot_tell_used_ticks(editor, number, TRY(editor.slot(number))));
  }
  return freed;
}

}  // namespace oncely
