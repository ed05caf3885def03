#include "admin/reservations.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "os/entropy.hpp"
#include "protocol/changes.hpp"
#include "protocol/clock_check.hpp"
#include "text/strings.hpp"
#include "time/times.hpp"

namespace oncely {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

bool reserved_for_other(const Slot& slot, const Reservation& reservation) {
  return slot.reservation && *slot.reservation != reservation &&
         !slot.reserved_by(Reservation::by_range);
}

Error overlap(const Editor& editor, const Nodes& nodes, const Reservation& theirs,
              const Reservation& ours) {
  return {ErrorCode::namespace_mismatch,
          fmt::format("{} has reserved {} for {}{}\n  choose other nodes; `oncely registry "
                      "status {}` lists the reservations",
                      editor.location().describe(), name_nodes(nodes),
                      theirs.name == ours.name ? "another " : "", in_quotes(theirs.name),
                      flags_for(editor.location()))};
}

/// Finds, for each holder of `leaving`, a free node that it could claim instead.
class SpareNodes {
 public:
  SpareNodes(const Editor& editor, const Nodes& leaving) : editor_(editor), leaving_(leaving) {}

  bool take_one_for(const Holder& holder) {
    const NodeRange owned = editor_.space().nodes;
    const NodeRange own = holder.pinned.value_or(owned);
    const Tick soon = tick_at(editor_.space().layout, editor_.now() + editor_.space().lease / 3);
    for (std::uint64_t node = std::max(own.first, owned.first);
         node <= std::min(own.last, owned.last); ++node) {
      const auto number = static_cast<std::uint32_t>(node);
      if (taken_.contains(number) || std::ranges::binary_search(leaving_, number)) continue;
      const auto slot = editor_.slot(number);
      if (!slot || slot->reservation || editor_.live(*slot) || slot->mark > soon) continue;
      taken_.insert(number);
      return true;
    }
    return false;
  }

 private:
  const Editor& editor_;
  const Nodes& leaving_;
  std::set<std::uint32_t> taken_;
};

/// Says why a holder cannot be made to move, or nothing if it can.
std::optional<std::string_view> obstacle(const Holder& holder, SpareNodes& spare) {
  // Release 0.1.0 does not record which nodes it may use, so it may have nowhere to go.
  if (!holder.knows_floor) return "runs release 0.1.0";
  if (spare.take_one_for(holder)) return std::nullopt;
  return holder.pinned ? "was given its nodes with --node or --nodes" : "has no free node to go to";
}

/// Reserves what can be reserved now. It removes those nodes from `pending`, and returns the
/// holders that stand in the way of the others.
Result<std::vector<std::string>> reserve_once(Editor& editor, const Nodes& all, Nodes& pending,
                                              const Reservation& reservation, bool exclusive) {
  SpareNodes spare(editor, all);
  std::vector<std::string> staying;
  std::set<std::string, std::less<>> movable;  // The claims of the holders that can move.
  for (const std::uint32_t node : pending) {
    const Slot slot = TRY(editor.slot(node));
    if (!editor.live(slot)) continue;
    const Holder& holder = slot.holder.value();
    if (const auto why = obstacle(holder, spare)) {
      staying.push_back(fmt::format("{} on node {} ({})", describe(holder), node, *why));
    } else {
      movable.emplace(claim_of(holder));
    }
  }
  const auto change = [&](std::uint32_t node, Slot& slot) -> Result<bool> {
    if (slot.reservation && !exclusive) return true;
    if (reserved_for_other(slot, reservation)) {
      return overlap(editor, {node}, slot.reservation.value(), reservation);
    }
    if (editor.live(slot) && !movable.contains(claim_of(slot.holder.value()))) return false;
    reserve_slot(slot, reservation, editor.now());
    return true;
  };
  const Editor::Slots written = TRY(editor.change_slots(pending, change));
  std::erase_if(pending, [&](std::uint32_t node) { return written.contains(node); });
  return staying;
}

/// Waits for the floor and for the marks of `nodes`, and returns the latest of them.
Result<WallTime> await_marks(Editor& editor, const Nodes& nodes) {
  // A loss could have undone the reservations, so check for one before and after the wait.
  TRY(editor.refresh());
  const Namespace& space = editor.space();
  const Floor& floor = editor.seen().floor;
  const WallTime furthest =
      editor.now() + std::max(longest_floor_wait(space, floor), space.former_reach + 1min);
  WallTime latest = traits_of(editor.location()).per_user ? WallTime() : floor.time;
  if (space.not_before > furthest) {
    return Error(
        ErrorCode::no_free_node,
        fmt::format("an earlier user of {} may mint until {}, its not-before time; run this "
                    "command again then",
                    editor.location().describe(), format_time(space.not_before)));
  }
  latest = std::max(latest, space.not_before);
  if (latest > furthest) {
    return Error(
        ErrorCode::clock_untrusted,
        fmt::format("the floor of {} lies at {}, so a clock was wrong; see `oncely doctor`",
                    editor.location().describe(), format_time(latest)));
  }
  for (const std::uint32_t node : nodes) {
    const Slot slot = TRY(editor.slot(node));
    const WallTime mark = slot.mark == Tick() ? WallTime() : start_of(space.layout, slot.mark);
    if (mark <= furthest) latest = std::max(latest, mark);
    if (mark <= furthest && !slot.spent) continue;
    editor.access().note(fmt::format(
        "warning: a wrong clock has used node {} up to {}, and its next user can repeat those IDs",
        node, format_time(start_of(space.layout, slot.spent ? slot.spent->until : slot.mark))));
  }
  const milliseconds wait = latest - editor.reached();
  if (wait <= 0ms) return latest;
  if (wait > 1s) {
    editor.access().note(
        fmt::format("waiting: the last grant of these nodes ends in {}", format_duration(wait)));
  }
  editor.clock().sleep(wait);
  TRY(editor.refresh());
  return latest;
}

const char* undoing_command(const Reservation& reservation) {
  if (reservation.owner == Reservation::by_range)
    return "`oncely registry set` with the old --nodes";
  return reservation.owner == Reservation::by_move ? "--cancel" : "`oncely registry unreserve`";
}

Result<void> check_range(const Editor& editor, NodeRange nodes) {
  const Namespace& space = editor.space();
  if (nodes.last > space.layout.max_node()) {
    return bad_argument(
        fmt::format("node {} does not fit the layout's {} node bits; the largest is {}", nodes.last,
                    space.layout.node_bits(), space.layout.max_node()));
  }
  if (space.parent && !(contains(space.nodes, nodes.first) && contains(space.nodes, nodes.last))) {
    return bad_argument(fmt::format(
        "{} owns only the nodes {}; reserve others in its parent, with {}",
        editor.location().describe(), describe(space.nodes), flags_for(space.parent->location())));
  }
  return {};
}

Result<std::uint32_t> highest_free_node(const Editor& editor) {
  const Namespace& space = editor.space();
  for (std::uint64_t i = 0; i < size_of(space.nodes); ++i) {
    const std::uint32_t node = space.nodes.last - static_cast<std::uint32_t>(i);
    const auto slot = editor.slot(node);
    const bool passed = slot && start_of(space.layout, slot->mark) <= editor.now();
    if (passed && !slot->reservation && !slot->spent && !editor.live(*slot)) return node;
  }
  return Error(
      ErrorCode::no_free_node,
      fmt::format("no node of {} is free; choose one with --node, and its holder will move",
                  editor.location().describe()));
}

}  // namespace

Reservation outside_the_range() { return {"outside the namespace's range", Reservation::by_range}; }

Result<std::string> parse_reservation_name(std::string_view text) {
  constexpr std::size_t longest = 100;
  const std::string name(trim(text));
  if (!name.empty() && name.size() <= longest && printable(name) == name) return name;
  return bad_argument("a reservation's name must have 1 to 100 bytes, and no control character");
}

Result<WallTime> take_out_of_use(Editor& editor, const Nodes& nodes, const Reservation& reservation,
                                 bool exclusive, Patience patience) {
  const milliseconds limit = patience.value_or(editor.space().lease + 15s);
  const BootTime deadline = editor.clock().boot() + limit;
  Nodes pending = nodes;
  for (bool said = false;;) {
    const auto staying = TRY(reserve_once(editor, nodes, pending, reservation, exclusive));
    if (pending.empty()) return await_marks(editor, nodes);
    if (editor.clock().boot() >= deadline) {
      return Error(
          ErrorCode::no_free_node,
          fmt::format("{} could not take {} out of use within {} (--wait), because of: {}\n"
                      "  stop those processes or start them on other nodes, and run this command "
                      "again. The other nodes stay out of use, until {} gives them back",
                      editor.location().describe(), name_nodes(pending), format_duration(limit),
                      staying.empty() ? "new holders" : first_ten(staying),
                      undoing_command(reservation)));
    }
    if (!staying.empty() && !std::exchange(said, true)) {
      editor.access().note("waiting: these holders must end first: " + first_ten(staying));
    }
    editor.clock().sleep(std::clamp<milliseconds>(editor.space().lease / 10, 100ms, 1s));
    TRY(editor.refresh());
  }
}

Result<WallTime> reserve(Editor& editor, NodeRange nodes, const Reservation& reservation,
                         Patience patience) {
  TRY(check_range(editor, nodes));
  std::optional<Reservation> theirs;
  Nodes shared;
  for (const auto& [node, slot] : editor.slots()) {
    if (!contains(nodes, node) || !reserved_for_other(slot, reservation)) continue;
    if (!theirs) theirs = slot.reservation;
    if (slot.reservation == theirs) shared.push_back(node);
  }
  if (theirs) return overlap(editor, shared, *theirs, reservation);
  return take_out_of_use(editor, nodes_in(nodes), reservation, true, patience);
}

Result<std::uint32_t> reserve_shard(Editor& editor, std::optional<std::uint32_t> node,
                                    const std::optional<std::string>& name, std::string_view schema,
                                    Patience patience) {
  const auto name_on = [&](std::uint32_t chosen) {
    return name.value_or(fmt::format("postgres shard {} in schema {}", chosen, printable(schema)));
  };
  // The random part keeps two commands that choose the same node from both getting it.
  const std::string in_schema = fmt::format("shard {} ", schema);
  const std::string owner = in_schema + os::random_token();
  for (const auto& [number, slot] : editor.slots()) {
    if (!slot.reservation || (node ? number != *node : !name)) continue;
    const Reservation& found = *slot.reservation;
    if (found.name != name_on(number)) continue;
    // An operator may also reserve a node first, and then name it.
    const bool same_shard =
        found.owner.starts_with(in_schema) && found.owner.size() == owner.size();
    if (!same_shard && !(node && found.owner.empty())) {
      return Error(ErrorCode::namespace_mismatch,
                   fmt::format("{} has reserved node {} for {}, which is not a shard in schema {}\n"
                               "  give this shard a name of its own with --for",
                               editor.location().describe(), number, in_quotes(found.name),
                               in_quotes(schema)));
    }
    TRY(reserve(editor, {number, number}, found, patience));
    return number;
  }
  constexpr int attempts = 20;
  for (int attempt = 1;; ++attempt) {
    const std::uint32_t chosen = node ? *node : TRY(highest_free_node(editor));
    const auto reserved = reserve(editor, {chosen, chosen}, {name_on(chosen), owner}, patience);
    if (reserved) return chosen;
    const bool lost_race = !node && reserved.error().code() == ErrorCode::namespace_mismatch;
    if (!lost_race || attempt == attempts) return reserved.error();
    TRY(editor.refresh());
  }
}

Result<Unreserved> unreserve(Editor& editor, const UnreserveRequest& request) {
  const Namespace& space = editor.space();
  std::map<std::uint32_t, Reservation> chosen;
  Unreserved result;
  for (const auto& [node, slot] : editor.slots()) {
    if (!slot.reservation || slot.reserved_by(Reservation::by_range)) continue;
    if (request.nodes && !contains(*request.nodes, node)) continue;
    if (request.name.value_or(slot.reservation->name) == slot.reservation->name) {
      chosen.emplace(node, *slot.reservation);
      result.nodes.push_back(node);
      result.names.insert(slot.reservation->name);
    } else if (request.nodes) {
      return Error(ErrorCode::namespace_mismatch,
                   fmt::format("{} has reserved node {} for {}, not {}; check --nodes and --for",
                               editor.location().describe(), node,
                               in_quotes(slot.reservation->name), in_quotes(request.name.value())));
    }
  }
  if (chosen.empty()) return result;
  // Another command may be waiting for these nodes, and must not report that it has them.
  TRY(editor.touch_namespace());
  const WallTime now = editor.now();
  const WallTime usual = now + space.reach() + 3 * clock_tolerance;
  result.first_free = std::max(now, request.not_before.value_or(usual));
  TRY(editor.change_slots(result.nodes, [&](std::uint32_t node, Slot& slot) {
    if (slot.reservation != chosen.at(node)) return false;
    reopen(slot, space.layout, result.first_free, now);
    if (!contains(space.nodes, node)) slot.reservation = outside_the_range();
    return true;
  }));
  return result;
}

}  // namespace oncely
