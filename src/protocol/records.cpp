#include "protocol/records.hpp"

#include <fmt/core.h>

#include "protocol/record_reader.hpp"
#include "text/json.hpp"
#include "text/strings.hpp"

namespace oncely {
namespace {

using std::chrono::milliseconds;

constexpr std::string_view slot_prefix = "node-";
constexpr std::int64_t largest_tick = std::int64_t{1} << 56;

Tick read_tick(RecordReader& record, std::string_view member) {
  return {static_cast<std::uint64_t>(record.number(member, 0, largest_tick))};
}

Holder read_holder(RecordReader& record) {
  Holder holder;
  if (record.has("token")) holder.token = record.text("token");
  holder.host = record.text("host");
  holder.pid = record.number("pid");
  if (record.has("label")) holder.label = record.text("label");
  holder.from = read_tick(record, "from");
  holder.clock = record.time("clock_ms");
  if (record.has("offset_ms")) {
    holder.clock_offset = record.time("offset_ms").time_since_epoch();
  }
  holder.unbounded = record.flag("unbounded");
  holder.knows_floor = record.flag("knows_floor");
  return holder;
}

std::string recover_advice(const NamespaceLocation& location) {
  return "to rewrite it safely: oncely registry recover " + flags_for(location);
}

}  // namespace

std::string NamespaceLocation::describe() const {
  return fmt::format("namespace \"{}\" on {}", name, registry);
}

std::string flags_for(const NamespaceLocation& location) {
  const bool plain = location.registry.find_first_of(" ?&*;[$") == std::string::npos;
  return fmt::format("--registry {0}{1}{0}{2}", plain ? "" : "'", location.registry,
                     location.name == "default" ? "" : " --namespace " + location.name);
}

std::string_view claim_of(const Holder& holder) {
  return std::string_view(holder.token).substr(0, holder.token.find('.'));
}

std::string slot_key(std::uint32_t node) { return std::string(slot_prefix) + std::to_string(node); }

std::optional<std::uint32_t> node_of(std::string_view key) {
  if (!key.starts_with(slot_prefix)) return std::nullopt;
  const auto node = parse_number(key.substr(slot_prefix.size()), 0, UINT32_MAX);
  return node ? std::optional(static_cast<std::uint32_t>(*node)) : std::nullopt;
}

std::string encode(const Namespace& space) {
  JsonWriter json;
  json.number("format", first_format).text("identity", space.identity);
  json.text("layout", space.layout.spec());
  json.number("first_node", space.nodes.first).number("last_node", space.nodes.last);
  json.number("lease_ms", space.lease.count()).number("max_drift_ms", space.max_drift.count());
  json.number("not_before_ms", unix_ms(space.not_before));
  if (space.has_floor) json.number("has_floor", 1);
  return json.str();
}

std::string encode(const Slot& slot) {
  JsonWriter json;
  json.number("format", first_format).text("identity", slot.identity);
  json.number("mark", slot.mark.count).number("writes", slot.writes);
  if (slot.recovered != WallTime()) json.number("recovered_ms", unix_ms(slot.recovered));
  if (const auto& holder = slot.holder) {
    if (slot.held()) json.text("token", holder->token);
    json.text("host", holder->host).number("pid", holder->pid);
    if (!holder->label.empty()) json.text("label", holder->label);
    json.number("from", holder->from.count).number("clock_ms", unix_ms(holder->clock));
    if (holder->clock_offset) json.number("offset_ms", holder->clock_offset->count());
    if (holder->unbounded) json.number("unbounded", 1);
    if (holder->knows_floor) json.number("knows_floor", 1);
  }
  return json.str();
}

Result<Namespace> namespace_in(const Snapshot& snapshot, const NamespaceLocation& location) {
  const auto bytes = snapshot.find(Namespace::key);
  if (!bytes) {
    return Error(ErrorCode::namespace_missing,
                 fmt::format("namespace \"{}\" does not exist on {}\n"
                             "  first use:          oncely registry init {}\n"
                             "  during a restore:   wait until it has ended\n"
                             "  after losing data:  add --not-before +70s (the old lease plus 40s)",
                             location.name, location.registry, flags_for(location)));
  }
  RecordReader record(*bytes);
  Namespace space;
  space.identity = record.text("identity");
  if (const auto layout = Layout::parse(record.text("layout")); layout && layout->mintable()) {
    space.layout = *layout;
  } else {
    record.reject("layout");
  }
  const std::uint32_t max_node = space.layout.max_node();
  space.nodes.first = static_cast<std::uint32_t>(record.number("first_node", 0, max_node));
  space.nodes.last =
      static_cast<std::uint32_t>(record.number("last_node", space.nodes.first, max_node));
  space.lease = milliseconds(record.number("lease_ms", Namespace::shortest_lease.count(),
                                           Namespace::longest_lease.count()));
  space.max_drift =
      milliseconds(record.number("max_drift_ms", 0, Namespace::largest_drift.count()));
  space.not_before = record.time("not_before_ms");
  space.has_floor = record.flag("has_floor");
  if (!record.failed()) return space;
  return record.error(Namespace::key, location,
                      "restore it from a backup, or delete the namespace's records and run: oncely "
                      "registry init " +
                          flags_for(location) + " --not-before +70s");
}

Result<Slot> decode_slot(std::string_view bytes, std::uint32_t node,
                         const NamespaceLocation& location) {
  RecordReader record(bytes);
  Slot slot;
  slot.identity = record.text("identity");
  slot.mark = read_tick(record, "mark");
  slot.writes = record.number("writes");
  if (record.has("recovered_ms")) slot.recovered = record.time("recovered_ms");
  if (record.has("host") || record.has("token")) slot.holder = read_holder(record);
  if (!record.failed()) return slot;
  return record.error(slot_key(node), location, recover_advice(location));
}

Result<Slot> slot_in(const Snapshot& snapshot, std::uint32_t node, const Namespace& space,
                     const NamespaceLocation& location) {
  const auto row = snapshot.rows.find(slot_key(node));
  if (row == snapshot.rows.end()) return Slot{space.identity, {}, 0, {}, {}};
  auto slot = decode_slot(row->second, node, location);
  if (!slot) return slot;
  const Tick end = end_tick(space.layout);
  const bool foreign = slot->identity != space.identity;
  if (!foreign && slot->mark <= end && (!slot->holder || slot->holder->from <= end)) return slot;
  return Error(ErrorCode::registry_corrupt,
               fmt::format("record \"{}\" of {} {}\n  {}", row->first, location.describe(),
                           foreign ? "is left from an earlier namespace of that name"
                                   : "is corrupt: its mark is beyond the layout's end",
                           recover_advice(location)));
}

std::string describe(const Holder& holder) {
  return fmt::format("{} pid {}{}", printable(holder.host), holder.pid,
                     holder.label.empty() ? "" : ' ' + in_quotes(holder.label));
}

}  // namespace oncely
