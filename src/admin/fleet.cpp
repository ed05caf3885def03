#include "admin/fleet.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "admin/counters.hpp"
#include "diagnostics/try.hpp"
#include "namespaces/finding.hpp"
#include "os/entropy.hpp"
#include "protocol/clock_check.hpp"
#include "protocol/history.hpp"
#include "text/json.hpp"
#include "time/times.hpp"

namespace oncely {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

namespace {

std::vector<ReservedRange> in_ranges(const std::map<std::uint32_t, Reservation>& reserved) {
  std::vector<ReservedRange> ranges;
  for (const auto& [node, reservation] : reserved) {
    if (ranges.empty() || ranges.back().nodes.last + 1 != node ||
        ranges.back().reservation != reservation) {
      ranges.push_back({{node, node}, reservation});
    }
    ranges.back().nodes.last = node;
  }
  return ranges;
}

/// A holder whose last write came before the lease was lowered still has the former lease.
milliseconds lease_since(WallTime last_write, const Fleet& fleet) {
  const Namespace& space = fleet.space;
  const bool former = last_write < space.changed && space.former_until > fleet.now;
  return std::max(space.lease, former ? space.former_reach : 0ms);
}

}  // namespace

const char* to_string(NodeState state) {
  switch (state) {
    case NodeState::held: return "held";
    case NodeState::quarantined: return "quarantined";
    case NodeState::reserved: return "reserved";
    default: return "free";
  }
}

milliseconds Fleet::frees_in(const Slot& slot) const {
  return std::max(start_of(space.layout, slot.mark) - now, 0ms);
}

NodeState Fleet::state(const Slot& slot) const {
  if (slot.reservation) return NodeState::reserved;
  if (frees_in(slot) == 0ms) return NodeState::free;
  // After nine tenths of the lease, a holder that has not renewed is either fenced or dead.
  const WallTime last_write = slot.held() ? slot.holder.value().clock : WallTime();
  return now - last_write < lease_since(last_write, *this) * 9 / 10 ? NodeState::held
                                                                    : NodeState::quarantined;
}

bool Fleet::missed_renewal(const Slot& slot) const {
  if (!slot.held()) return false;
  const Holder& holder = slot.holder.value();
  milliseconds silence = now - holder.clock;
  if (clock_offset && holder.clock_offset) {
    // Some registries tell their time only to a second, so a small difference is mere noise.
    const milliseconds ahead = *clock_offset - *holder.clock_offset;
    if (std::chrono::abs(ahead) > 1s) silence -= ahead;
  }
  // A holder renews after about a third of the lease.
  return silence > lease_since(holder.clock, *this) / 2;
}

bool Fleet::taken(const Slot& slot) const {
  return state(slot) == NodeState::held || state(slot) == NodeState::quarantined;
}

std::uint64_t Fleet::count(NodeState wanted) const {
  std::uint64_t count = 0;
  for (const auto& [node, slot] : slots) count += state(slot) == wanted ? 1 : 0;
  if (wanted == NodeState::free) {
    count += space.nodes.last - space.nodes.first + 1 - slots.size() - unreadable.size();
  }
  return count;
}

std::vector<std::string> Fleet::holders_with(bool (*wanted)(const Holder&)) const {
  std::vector<std::string> found;
  for (const auto& [node, slot] : slots) {
    if (state(slot) == NodeState::free || !slot.held() || !wanted(slot.holder.value())) continue;
    found.push_back(fmt::format("{} on node {}", describe(*slot.holder), node));
  }
  return found;
}

std::vector<Error> Fleet::errors() const {
  std::vector<Error> all = unreadable;
  all.insert(all.end(), unreadable_counters.begin(), unreadable_counters.end());
  return all;
}

Result<Fleet> read_fleet(Registry& registry, milliseconds timeout) {
  // This first read connects, so that the time for connecting does not blur the clock offset.
  TRY(read_patiently(registry, {{std::string(Namespace::key)}}, timeout));
  const os::ClockSource& clock = traits_of(registry.location()).clock;
  const BootTime sent = clock.boot();
  const Snapshot snapshot = TRY(registry.read(all_but_history(), Deadline(timeout)));
  const auto space = TRY(namespace_in(snapshot, registry.location()));
  const Now now = clock.now();
  Fleet fleet{registry.location(), space, {}, {}, now.wall, {}};
  if (snapshot.store.clock) fleet.clock_offset = clock_offset(*snapshot.store.clock, sent, now);
  const auto verdict =
      TRY(FloorCheck().check(snapshot, fleet.location, now.wall, os::random_token));
  fleet.floor = verdict.floor;
  const auto stored = decode_floor(snapshot.find(Floor::key).value_or(""), fleet.location);
  fleet.loss_unrecorded =
      !fleet.floor.loss.empty() && (!stored || stored->order != fleet.floor.order);
  fleet.floor_recorded = space.has_floor;
  // On `local`, the host's marks protect lost grants, so no claim waits for the floor.
  if (traits_of(fleet.location).per_user) fleet.floor.time = {};
  std::map<std::uint32_t, Reservation> reserved;
  for (const auto& [key, bytes] : snapshot.rows) {
    if (const auto name = counter_of(key)) {
      if (const auto counter = counter_in(snapshot, *name, space, fleet.location)) {
        fleet.counters.emplace(*name, after_loss(*counter, *name, fleet.floor, snapshot));
      } else {
        fleet.unreadable_counters.push_back(counter.error());
      }
    }
    const auto node = node_of(key);
    if (!node) continue;
    const auto slot = slot_in(snapshot, *node, space, fleet.location);
    const bool owned = contains(space.nodes, *node);
    if (slot && slot->reservation && (owned || !slot->reserved_by(Reservation::by_range))) {
      reserved.emplace(*node, *slot->reservation);
    }
    if (!owned) continue;
    if (slot) {
      fleet.slots.emplace(*node, *slot);
    } else {
      fleet.unreadable.push_back(slot.error());
    }
  }
  fleet.reservations = in_ranges(reserved);
  return fleet;
}

std::string to_json(const Holder& holder, const Layout& layout) {
  JsonWriter json;
  json.text("host", holder.host).number("pid", holder.pid).text("label", holder.label);
  json.text("since", format_time(start_of(layout, holder.from)));
  json.flag("released", holder.token.empty());
  if (!holder.knows_floor) json.flag("older_release", true);
  if (holder.unbounded) json.flag("own_clock", true);
  if (holder.clock_offset) json.number("clock_offset_ms", holder.clock_offset->count());
  return json.str();
}

std::string to_json(const Fleet& fleet) {
  const Namespace& space = fleet.space;
  std::vector<std::string> slots;
  for (const auto& [node, slot] : fleet.slots) {
    if (!fleet.taken(slot)) continue;
    JsonWriter json;
    json.number("node", node).text("state", to_string(fleet.state(slot)));
    json.text("mark", format_time(start_of(space.layout, slot.mark)));
    json.number("frees_in_ms", fleet.frees_in(slot).count());
    if (fleet.missed_renewal(slot)) json.flag("missed_renewal", true);
    if (slot.holder) json.raw("holder", to_json(*slot.holder, space.layout));
    slots.push_back(json.str());
  }
  const auto message = [](const Error& error) { return json_string(error.message()); };
  const auto counter = [](const auto& entry) { return to_json(entry.first, entry.second); };
  JsonWriter json;
  json.text("registry", fleet.location.registry).text("namespace", fleet.location.name);
  json.text("layout", space.layout.name());
  json.number("first_node", space.nodes.first).number("last_node", space.nodes.last);
  json.number("lease_ms", space.lease.count()).number("max_drift_ms", space.max_drift.count());
  if (space.not_before != WallTime()) json.text("not_before", format_time(space.not_before));
  json.text("failover", failover_name(fleet.floor));
  if (fleet.floor.lost != WallTime()) {
    json.text("last_loss", format_time(fleet.floor.lost));
  }
  if (fleet.floor.time != WallTime()) json.text("floor", format_time(fleet.floor.time));
  json.number("lifetime_used", space.layout.lifetime_used(fleet.now));
  json.text("end", format_time(space.layout.end()));
  if (fleet.clock_offset) json.number("clock_offset_ms", fleet.clock_offset->count());
  for (const NodeState state :
       {NodeState::held, NodeState::quarantined, NodeState::free, NodeState::reserved}) {
    json.number(to_string(state), fleet.count(state));
  }
  for (const auto& [member, link] :
       {std::pair{"parent", &space.parent}, std::pair{"moving_from", &space.moved_from},
        std::pair{"moving_to", &space.moved_to}}) {
    if (const auto& other = *link) {
      json.raw(member,
               JsonWriter().text("registry", other->registry).text("namespace", other->name).str());
    }
  }
  json.raw("reservations", json_array_of(fleet.reservations, [](const ReservedRange& range) {
             JsonWriter entry;
             entry.number("first_node", range.nodes.first).number("last_node", range.nodes.last);
             return entry.text("for", range.reservation.name).str();
           }));
  json.raw("slots", json_array(slots)).raw("counters", json_array_of(fleet.counters, counter));
  return json.raw("errors", json_array_of(fleet.errors(), message)).str();
}

}  // namespace oncely
