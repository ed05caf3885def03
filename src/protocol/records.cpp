#include "protocol/records.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "diagnostics/invariant.hpp"
#include "diagnostics/try.hpp"
#include "protocol/advice.hpp"
#include "protocol/record_reader.hpp"
#include "text/json.hpp"
#include "text/strings.hpp"
#include "time/times.hpp"

namespace oncely {
namespace {

using std::chrono::milliseconds;

constexpr std::string_view slot_prefix = "node-";
/// A retired namespace is stored in this format. Release 0.1.0 cannot read it, which is intended:
/// that release would go on using it.
constexpr std::int64_t retired_format = 2;
constexpr std::int64_t largest_tick = std::int64_t{1} << 56;

Tick read_tick(RecordReader& record, std::string_view member) {
  return {static_cast<std::uint64_t>(record.number(member, 0, largest_tick))};
}

WallTime time_or_zero(RecordReader& record, std::string_view member) {
  return record.has(member) ? record.time(member) : WallTime();
}

void write_unless_zero(JsonWriter& json, std::string_view member, WallTime time) {
  if (time != WallTime()) json.number(member, unix_ms(time));
}

constexpr std::array links{
    std::pair{"parent", &Namespace::parent}, std::pair{"moved_from", &Namespace::moved_from},
    std::pair{"moved_to", &Namespace::moved_to}, std::pair{"predecessor", &Namespace::predecessor}};

/// Reads a member such as "10-20,35-90". Its spans must ascend, and none may be empty.
std::vector<TickSpan> read_spans(RecordReader& record, std::string_view member, std::size_t most) {
  std::vector<TickSpan> spans;
  if (!record.has(member)) return spans;
  const std::string text = record.text(member);
  for (const std::string_view span : split(text, ',')) {
    const auto ends = split(span, '-');
    const auto from =
        parse_number(ends.front(), spans.empty() ? 0 : spans.back().until.count, largest_tick);
    const auto until = parse_number(ends.back(), from.value_or(0) + 1, largest_tick);
    if (ends.size() != 2 || !from || !until || spans.size() == most) {
      record.reject(member);
      break;
    }
    spans.push_back({{*from}, {*until}});
  }
  return spans;
}

std::string spans_text(const std::vector<TickSpan>& spans) {
  std::string text;
  for (const auto& [from, until] : spans) {
    text += fmt::format("{}{}-{}", text.empty() ? "" : ",", from.count, until.count);
  }
  return text;
}

NodeRange read_nodes(RecordReader& record, std::uint32_t max_node) {
  const std::int64_t first = record.number("first_node", 0, max_node);
  return {static_cast<std::uint32_t>(first),
          static_cast<std::uint32_t>(record.number("last_node", first, max_node))};
}

/// Returns the names of the members that hold the holder's token and host.
std::pair<const char*, const char*> holder_members(const Slot& slot) {
  return slot.reservation ? std::pair("last_token", "last_host") : std::pair("token", "host");
}

std::optional<Holder> read_holder(RecordReader& record, const Slot& slot) {
  const auto [token, host] = holder_members(slot);
  if (!record.has(token) && !record.has(host)) return std::nullopt;
  Holder holder;
  if (record.has(token)) holder.token = record.text(token);
  holder.host = record.text(host);
  holder.pid = record.number("pid");
  if (record.has("label")) holder.label = record.text("label");
  holder.from = read_tick(record, "from");
  holder.clock = record.time("clock_ms");
  if (record.has("offset_ms")) {
    holder.clock_offset = record.time("offset_ms").time_since_epoch();
  }
  holder.unbounded = record.flag("unbounded");
  holder.knows_floor = record.flag("knows_floor");
  if (record.has("first_node")) holder.pinned = read_nodes(record, UINT32_MAX);
  return holder;
}

std::string recover_advice(const NamespaceLocation& location) {
  return "to rewrite it, and quarantine every node: oncely registry recover " + flags_for(location);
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
  json.number("format", space.is_retired() ? retired_format : first_format);
  json.text("identity", space.identity).text("layout", space.layout.spec());
  json.number("first_node", space.nodes.first).number("last_node", space.nodes.last);
  json.number("lease_ms", space.lease.count()).number("max_drift_ms", space.max_drift.count());
  json.number("not_before_ms", unix_ms(space.not_before));
  if (space.has_floor) json.number("has_floor", 1);
  write_unless_zero(json, "changed_ms", space.changed);
  if (space.former_reach.count() > 0) {
    json.number("former_reach_ms", space.former_reach.count());
    json.number("former_until_ms", unix_ms(space.former_until));
  }
  for (const auto& [member, link] : links) {
    if (const auto& other = space.*link) {
      json.text(member, other->registry).text(std::string(member) + "_name", other->name);
      json.text(std::string(member) + "_identity", other->identity);
    }
  }
  write_unless_zero(json, "retired_ms", space.retired);
  write_unless_zero(json, "unsure_before_ms", space.unsure_before);
  return json.str();
}

std::string encode(const Slot& slot) {
  JsonWriter json;
  json.number("format", first_format).text("identity", slot.identity);
  // Release 0.1.0 knows nothing of reservations and spent ticks, and a newer format would stop its
  // search for a free node. So it is shown a mark beyond them. A reserved slot also hides its
  // holder, which would otherwise renew up to that mark.
  if (slot.reservation || slot.spent) {
    INVARIANT(!slot.reservation || slot.end > Tick());
    json.number("mark", slot.reservation ? slot.end.count : slot.spent->until.count);
    json.number("true_mark", slot.mark.count);
  } else {
    json.number("mark", slot.mark.count);
  }
  json.number("writes", slot.writes);
  write_unless_zero(json, "recovered_ms", slot.recovered);
  if (const auto& holder = slot.holder) {
    const auto [token, host] = holder_members(slot);
    if (!holder->token.empty()) json.text(token, holder->token);
    json.text(host, holder->host).number("pid", holder->pid);
    if (!holder->label.empty()) json.text("label", holder->label);
    json.number("from", holder->from.count).number("clock_ms", unix_ms(holder->clock));
    if (holder->clock_offset) json.number("offset_ms", holder->clock_offset->count());
    if (holder->unbounded) json.number("unbounded", 1);
    if (holder->knows_floor) json.number("knows_floor", 1);
    if (const auto& pinned = holder->pinned) {
      json.number("first_node", pinned->first).number("last_node", pinned->last);
    }
  }
  if (const auto& reservation = slot.reservation) {
    json.text("reserved_for", reservation->name);
    if (!reservation->owner.empty()) json.text("reserved_by", reservation->owner);
  }
  if (slot.spent) json.text("spent", spans_text({*slot.spent}));
  if (!slot.unused.empty()) json.text("unused", spans_text(slot.unused));
  return json.str();
}

Result<Namespace> namespace_in(const Snapshot& snapshot, const NamespaceLocation& location) {
  const Namespace space = TRY(any_namespace_in(snapshot, location));
  if (!space.is_retired()) return space;
  const Link& link = space.moved_to.value();
  return Error(ErrorCode::namespace_moved,
               fmt::format("{} was retired at {}, and has moved to {}\n  from now on, use {}",
                           location.describe(), format_time(space.retired),
                           link.location().describe(), flags_for(link.location())));
}

Result<Namespace> any_namespace_in(const Snapshot& snapshot, const NamespaceLocation& location) {
  const auto bytes = snapshot.find(Namespace::key);
  if (!bytes) {
    return Error(
        ErrorCode::namespace_missing,
        fmt::format("namespace \"{}\" does not exist on {}\n"
                    "  first use:          oncely registry init {}\n"
                    "  during a restore:   wait until it has ended\n"
                    "  during a move:      run `oncely registry move` again, until it succeeds\n"
                    "  after losing data:  {}",
                    location.name, location.registry, flags_for(location),
                    advice::init_after_loss));
  }
  RecordReader record(*bytes, retired_format);
  Namespace space;
  space.identity = record.text("identity");
  if (const auto layout = Layout::parse(record.text("layout")); layout && layout->mintable()) {
    space.layout = *layout;
  } else {
    record.reject("layout");
  }
  space.nodes = read_nodes(record, space.layout.max_node());
  space.lease = milliseconds(record.number("lease_ms", Namespace::shortest_lease.count(),
                                           Namespace::longest_lease.count()));
  space.max_drift =
      milliseconds(record.number("max_drift_ms", 0, Namespace::largest_drift.count()));
  space.not_before = record.time("not_before_ms");
  space.has_floor = record.flag("has_floor");
  space.changed = time_or_zero(record, "changed_ms");
  if (record.has("former_reach_ms")) {
    constexpr milliseconds most = Namespace::longest_lease + Namespace::largest_drift;
    space.former_reach = milliseconds(record.number("former_reach_ms", 1, most.count()));
    space.former_until = record.time("former_until_ms");
  }
  for (const auto& [member, link] : links) {
    if (!record.has(member)) continue;
    // Messages show these two texts, so they are made safe for a terminal here.
    space.*link = {printable(record.text(member), Link::longest_url),
                   printable(record.text(std::string(member) + "_name")),
                   record.text(std::string(member) + "_identity")};
  }
  space.retired = time_or_zero(record, "retired_ms");
  if (record.format() == retired_format && !record.has("retired_ms")) record.reject_as_newer();
  if (space.is_retired() && !space.moved_to) record.reject("moved_to");
  space.unsure_before = time_or_zero(record, "unsure_before_ms");
  if (!record.failed()) return space;
  return record.error(
      Namespace::key, location,
      fmt::format("restore it from a backup, or delete the namespace's records and {}",
                  advice::init_after_loss));
}

Result<Slot> decode_slot(std::string_view bytes, std::uint32_t node,
                         const NamespaceLocation& location) {
  RecordReader record(bytes);
  Slot slot;
  slot.identity = record.text("identity");
  slot.mark = read_tick(record, "mark");
  slot.writes = record.number("writes");
  slot.recovered = time_or_zero(record, "recovered_ms");
  if (record.has("reserved_for")) {
    slot.reservation = {record.text("reserved_for"),
                        record.has("reserved_by") ? record.text("reserved_by") : ""};
  }
  for (const TickSpan span : read_spans(record, "spent", 1)) slot.spent = span;
  if (slot.reservation || slot.spent) {
    slot.end = std::exchange(slot.mark, read_tick(record, "true_mark"));
    if (slot.end == Tick() || (!slot.reservation && slot.end != slot.spent->until))
      record.reject("mark");
  }
  if (slot.spent && slot.spent->from < slot.mark) record.reject("spent");
  slot.holder = read_holder(record, slot);
  slot.unused = read_spans(record, "unused", Slot::most_unused);
  if (!slot.unused.empty() && slot.unused.back().until > slot.mark) record.reject("unused");
  if (!record.failed()) return slot;
  return record.error(slot_key(node), location, recover_advice(location));
}

Slot new_slot(const Namespace& space) {
  Slot slot;
  slot.identity = space.identity;
  slot.end = end_tick(space.layout);
  return slot;
}

Result<Slot> slot_in(const Snapshot& snapshot, std::uint32_t node, const Namespace& space,
                     const NamespaceLocation& location) {
  const auto row = snapshot.rows.find(slot_key(node));
  if (row == snapshot.rows.end()) return new_slot(space);
  auto slot = decode_slot(row->second, node, location);
  if (!slot) return slot;
  const Tick end = slot->end = end_tick(space.layout);
  const bool foreign = slot->identity != space.identity;
  const Tick highest = std::max({slot->mark, slot->holder ? slot->holder->from : Tick(),
                                 slot->spent ? slot->spent->until : Tick()});
  if (!foreign && highest <= end) return slot;
  return Error(ErrorCode::registry_corrupt,
               fmt::format("record \"{}\" of {} {}\n  {}", row->first, location.describe(),
                           foreign ? "is left from an earlier namespace of that name"
                                   : "is corrupt: its mark is beyond the layout's end",
                           recover_advice(location)));
}

std::string describe(NodeRange nodes) {
  return nodes.first == nodes.last ? std::to_string(nodes.first)
                                   : fmt::format("{}-{}", nodes.first, nodes.last);
}

std::string describe(const Holder& holder) {
  return fmt::format("{} pid {}{}", printable(holder.host), holder.pid,
                     holder.label.empty() ? "" : ' ' + in_quotes(holder.label));
}

}  // namespace oncely
