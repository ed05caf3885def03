#include "admin/tracing.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "admin/fleet.hpp"
#include "diagnostics/try.hpp"
#include "protocol/clock_check.hpp"
#include "text/json.hpp"
#include "text/strings.hpp"
#include "time/times.hpp"

namespace oncely {
namespace {

Trace unknown(std::string why) { return {std::nullopt, std::move(why)}; }

/// Of two entries for one claim, the one with the holder's later write counts. If they are equal in
/// that, the first counts.
void merge(std::vector<Tenure>& tenures, Tenure tenure) {
  const auto known = std::ranges::find_if(
      tenures, [&tenure](const Tenure& other) { return other.same_claim(tenure); });
  if (known == tenures.end()) {
    tenures.push_back(std::move(tenure));
  } else if (known->holder.clock < tenure.holder.clock) {
    *known = std::move(tenure);
  }
}

void add_pages(History& history, const Snapshot& snapshot, const NamespaceLocation& location) {
  for (const auto& [key, bytes] : snapshot.rows) {
    if (!key.starts_with(HistoryPage::key_prefix)) continue;
    auto page = decode_history_page(bytes, key, location);
    if (!page) history.unreadable.emplace(key, page.error());
    if (!page || !page->layout.same_bits(history.space.layout)) continue;
    for (Tenure& tenure : page->tenures) {
      std::vector<Tenure>& tenures = history.tenures[tenure.node];
      merge(tenures, std::move(tenure));
    }
  }
}

void add_slots(History& history, const Snapshot& snapshot, const NamespaceLocation& location) {
  for (const auto& row : snapshot.rows) {
    const auto node = node_of(row.first);
    if (!node) continue;
    const auto slot = slot_in(snapshot, *node, history.space, location);
    if (!slot) {
      history.unreadable.emplace(row.first, slot.error());
      continue;
    }
    if (slot->reservation && !slot->reserved_by(Reservation::by_range)) {
      history.reserved_for.emplace(*node, slot->reservation->name);
    }
    if (auto tenure = tenure_in(*slot, *node, history.space)) {
      merge(history.tenures[*node], std::move(*tenure));
    }
  }
}

/// The slot comes first, in the order of a claim's writes, since a store may read one key at a
/// time.
std::vector<std::string> keys_of(std::uint32_t node) {
  std::vector<std::string> keys = history_keys(node);
  keys.insert(keys.begin(), slot_key(node));
  return keys;
}

std::span<const Tenure> tenures_of(const History& history, std::uint32_t node) {
  const auto found = history.tenures.find(node);
  return found != history.tenures.end() ? found->second : std::span<const Tenure>();
}

/// Says why no tenure covers an ID.
Trace explain_gap(const History& history, const Origin& origin) {
  const std::uint32_t node = origin.node;
  if (!history.unreadable.empty()) {
    for (const std::string& key : keys_of(node)) {
      const auto found = history.unreadable.find(key);
      if (found != history.unreadable.end()) return Trace::failed(found->second);
    }
  }
  if (const auto found = history.reserved_for.find(node); found != history.reserved_for.end()) {
    return unknown(
        fmt::format("no holder is on record for that time, and node {} is now reserved for {}",
                    node, printable(found->second)));
  }
  if (!contains(history.space.nodes, node)) {
    return unknown(fmt::format("node {} is not among the namespace's nodes, {}", node,
                               describe(history.space.nodes)));
  }
  const auto tenures = tenures_of(history, node);
  if (tenures.empty()) return unknown(fmt::format("no holder of node {} is on record", node));
  const auto start = [](const Tenure& tenure) { return tenure.holder.from; };
  const WallTime oldest =
      start_of(origin.layout, std::ranges::min_element(tenures, {}, start)->holder.from);
  if (origin.time < oldest) {
    return unknown(
        fmt::format("the history of node {} goes back only to {}", node, format_time(oldest)));
  }
  return unknown(fmt::format(
      "no holder of node {} is on record for that time; see: oncely registry history --node {}",
      node, node));
}

}  // namespace

Trace Trace::failed(const Error& error) {
  return unknown(std::string(split(error.message(), '\n').front()));
}

Trace Trace::other_layout(const Layout& layout) {
  return unknown("the namespace mints in another layout, " + layout.name());
}

Trace History::trace(const Origin& origin) const {
  if (!origin.layout.same_bits(space.layout)) return Trace::other_layout(space.layout);
  const Tick tick = tick_at(space.layout, origin.time);
  const Tenure* found = nullptr;
  for (const Tenure& tenure : tenures_of(*this, origin.node)) {
    if (!tenure.covers(tick)) continue;
    if (found != nullptr) {
      return unknown(fmt::format("both {} and {} are on record for that time, as after lost writes",
                                 describe(found->holder), describe(tenure.holder)));
    }
    found = &tenure;
  }
  return found != nullptr ? Trace{*found} : explain_gap(*this, origin);
}

bool History::settles(const Origin& origin, WallTime now) const {
  // Each of two hosts may differ from the registry's clock by the tolerance.
  const auto margin = 2 * clock_tolerance + space.layout.tick();
  if (origin.time < read_at - margin || origin.time > now + space.max_drift + margin) return true;
  // A release never lowers the mark below the holder's clock, so earlier ticks keep their holder.
  const Tick tick = tick_at(space.layout, origin.time);
  return std::ranges::any_of(tenures_of(*this, origin.node), [&](const Tenure& tenure) {
    return tenure.covers(tick) &&
           (tenure.released() || tick < tick_at(space.layout, tenure.holder.clock));
  });
}

Result<History> read_history(Registry& registry, std::span<const std::uint32_t> nodes,
                             const Deadline& deadline) {
  Read request;
  for (const std::uint32_t node : nodes) {
    std::ranges::move(keys_of(node), std::back_inserter(request.keys));
  }
  if (!nodes.empty()) request.keys.emplace_back(Namespace::key);
  const NamespaceLocation& location = registry.location();
  const WallTime began = traits_of(location).clock.now().wall;
  const Snapshot snapshot = TRY(registry.read(request, deadline));
  History history{TRY(namespace_in(snapshot, location)), began, {}, {}, {}};
  // The pages come first, because a page may have a tenure's end from before its mark was raised.
  add_pages(history, snapshot, location);
  add_slots(history, snapshot, location);
  if (!nodes.empty()) {
    // Other nodes may share these pages, but their slots were not read.
    std::erase_if(history.tenures, [nodes](const auto& entry) {
      return std::ranges::find(nodes, entry.first) == nodes.end();
    });
  }
  return history;
}

std::string to_json(const Tenure& tenure, const Layout& layout) {
  std::string json = to_json(tenure.holder, layout);
  JsonWriter more;
  more.text("until", format_time(start_of(layout, tenure.until))).number("node", tenure.node);
  json.back() = ',';
  return json + more.str().substr(1);
}

}  // namespace oncely
