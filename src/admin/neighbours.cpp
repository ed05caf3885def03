#include "admin/neighbours.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "registry/neighbours.hpp"
#include "text/strings.hpp"

namespace oncely {
namespace {

constexpr const char* check = "neighbours";
constexpr std::size_t most_named = 10;

/// Whether both layouts build the same ID from the same parts. The width of the time field does not
/// matter, since it only decides when minting ends.
bool mint_alike(const Layout& one, const Layout& other) {
  return one.epoch() == other.epoch() && one.tick() == other.tick() &&
         one.node_bits() == other.node_bits() && one.node_shift() == other.node_shift() &&
         one.sequence_bits() == other.sequence_bits();
}

/// Returns the nodes on which both namespaces can mint the same IDs.
std::optional<NodeRange> shared_nodes(const Namespace& one, const Namespace& other) {
  const NodeRange shared{std::max(one.nodes.first, other.nodes.first),
                         std::min(one.nodes.last, other.nodes.last)};
  if (shared.first > shared.last || !mint_alike(one.layout, other.layout)) return std::nullopt;
  return shared;
}

/// Whether reservations keep the two apart, because one is moving to the other or is its parent.
bool kept_apart(const Namespace& one, const NamespaceLocation& location, const Namespace& other,
                const std::string& other_name) {
  const auto names = [&](const std::optional<Link>& link, const std::string& name) {
    return link && link->name == name && link->registry == location.registry;
  };
  return (one.moved_to && one.moved_to->identity == other.identity) ||
         (other.moved_to && other.moved_to->identity == one.identity) ||
         names(one.parent, other_name) || names(other.parent, location.name);
}

Finding warning_of(const std::string& name, NodeRange shared, const NamespaceLocation& location) {
  return {Severity::warning, check,
          fmt::format("namespace {} also owns the nodes {}-{} of this layout, so both can mint the "
                      "same IDs",
                      in_quotes(name), shared.first, shared.last),
          "never put the IDs of both in one column, or first give each its own nodes: oncely "
          "registry set --nodes A-B " +
              flags_for(location)};
}

}  // namespace

std::vector<Finding> judge_neighbours(Registry& registry, const Namespace& space,
                                      std::chrono::milliseconds timeout) {
  const NamespaceLocation& location = registry.location();
  const auto records = registry.read_neighbours(Namespace::key, Deadline(timeout));
  if (!records) {
    const std::string_view why = split(records.error().message(), ';').front();
    return {{Severity::info, check,
             fmt::format("the other namespaces cannot be listed, so none was compared: {}", why)}};
  }
  std::vector<Finding> findings;
  std::size_t overlapping = 0;
  for (const auto& [name, bytes] : *records) {
    // No generator can open a namespace whose record fails here, as a retired one does.
    const auto other = namespace_in({{{std::string(Namespace::key), bytes}}, {}}, location);
    const auto shared = other ? shared_nodes(space, *other) : std::nullopt;
    if (!shared || kept_apart(space, location, *other, name)) continue;
    if (++overlapping > most_named) continue;
    findings.push_back(warning_of(name, *shared, location));
  }
  if (overlapping > most_named) {
    findings.push_back({Severity::warning, check,
                        fmt::format("{} more namespaces can mint the same IDs as this one",
                                    overlapping - most_named),
                        "never put the IDs of two such namespaces in one column"});
  }
  if (records->size() >= most_neighbours) {
    findings.push_back({Severity::info, check,
                        fmt::format("only the first {} other namespaces were compared",
                                    grouped(records->size()))});
  }
  return findings;
}

}  // namespace oncely
