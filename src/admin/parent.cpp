#include "admin/parent.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "namespaces/finding.hpp"
#include "os/entropy.hpp"
#include "protocol/record_reader.hpp"

namespace oncely {
namespace {

constexpr std::string_view origin_key = "origin";

/// Returns the random value that owns the child's reservations. The child's URL would not do, since
/// two datacenters may both call their registry "etcd:2379". The value is stored before it is used,
/// so that an interrupted command finds its own reservations again.
Result<std::string> origin_of(Registry& child, std::chrono::milliseconds timeout) {
  const std::string key(origin_key);
  JsonWriter fresh;
  fresh.number("format", first_format).text("owner", os::random_token());
  TRY(child.cas({key, {}, fresh.str()}, Deadline(timeout)));
  RecordReader record(TRY(read_patiently(child, {{key}}, timeout)).find(key).value_or(""));
  std::string owner = record.text("owner");
  if (!record.failed()) return owner;
  return record.error(key, child.location(), "delete it with the registry's own client");
}

/// A child's reservations keep the name that they began with, even if the child has moved since.
Reservation reservation_for(const Editor& parent, const NamespaceLocation& child,
                            const std::string& owner) {
  for (const auto& [node, slot] : parent.slots()) {
    if (slot.reserved_by(owner)) return slot.reservation.value();
  }
  return {fmt::format("namespace {} on {}", child.name, child.registry), owner};
}

Result<WallTime> reserve_for(Editor& parent, const Namespace& space, NodeRange nodes,
                             const NamespaceLocation& child, Patience patience) {
  const Namespace& above = parent.space();
  if (above.identity == space.identity) return bad_argument("a namespace cannot be its own parent");
  if (!above.layout.same_bits(space.layout)) {
    return Error(
        ErrorCode::namespace_mismatch,
        fmt::format("the parent, {}, has layout {}, not {}; nodes keep IDs apart only "
                    "within one layout",
                    parent.location().describe(), above.layout.name(), space.layout.name()));
  }
  const Reservation reservation = reservation_for(parent, child, space.parent.value().identity);
  return reserve(parent, nodes, reservation, patience);
}

/// Fails unless `parent` is the one that the child names. Its URL may be written in another way.
Result<void> check_same_parent(const Editor& parent, const Link& link,
                               const NamespaceLocation& child) {
  const auto ours = [&](const auto& entry) { return entry.second.reserved_by(link.identity); };
  const NamespaceLocation& location = parent.location();
  if (location.registry == link.registry && location.name == link.name) return {};
  if (std::ranges::any_of(parent.slots(), ours)) return {};
  return Error(ErrorCode::namespace_mismatch,
               fmt::format("the parent of {} is {}, and not {}", child.describe(),
                           link.location().describe(), location.describe()));
}

/// Reserves the nodes of a namespace that exists, and makes it name its parent.
Result<Namespace> adopt(const Access& access, Editor& parent, Patience patience) {
  Editor child = TRY(Editor::open_settled(access));
  Namespace linked = child.space();
  if (linked.parent) TRY(check_same_parent(parent, *linked.parent, child.location()));
  const std::string owner =
      linked.parent ? linked.parent->identity : TRY(origin_of(child.registry(), access.timeout));
  linked.parent = {parent.location().registry, parent.location().name, owner};
  TRY(reserve_for(parent, linked, linked.nodes, child.location(), patience));
  if (encode(linked) == encode(child.space())) return linked;
  TRY(child.change_namespace([&](Namespace& space) { space.parent = linked.parent; }));
  return child.space();
}

}  // namespace

Result<Initialised> init_with_parent(const Access& access, NamespaceSettings request,
                                     std::chrono::milliseconds slack, const Parent& parent) {
  const auto child = TRY(access.connect());
  const NamespaceLocation& location = child->location();
  const auto existing = namespace_in(
      TRY(read_patiently(*child, {{std::string(Namespace::key)}}, access.timeout)), location);
  auto above = Editor::open_settled(parent.access);
  if (!above && existing && existing->parent) {
    access.note(fmt::format("the nodes were reserved in the parent before, so it is not needed: {}",
                            above.error().message()));
    return init_namespace(*child, request, access.timeout, slack);
  }
  if (!above) return above.error();
  if (!existing && !request.layout) request.layout = above->space().layout;
  const auto before_creating = [&](Namespace& space) -> Result<void> {
    if (!request.nodes && !request.datacenter) {
      return bad_argument("--parent needs --nodes or --datacenter, to say which nodes to reserve");
    }
    space.parent = {above->location().registry, above->location().name,
                    TRY(origin_of(*child, access.timeout))};
    const WallTime used = TRY(reserve_for(*above, space, space.nodes, location, parent.patience));
    space.unsure_before = std::max(used, above->space().unsure_before);
    space.not_before = std::max(space.not_before, used);
    return {};
  };
  const Initialised done =
      TRY(init_namespace(*child, request, access.timeout, slack, before_creating));
  if (done.created) return done;
  return Initialised{TRY(adopt(access, *above, parent.patience)), false};
}

Result<WallTime> reserve_in_parent(const Editor& child, NodeRange nodes, const Parent& parent) {
  Editor above = TRY(Editor::open_settled(parent.access));
  TRY(check_same_parent(above, child.space().parent.value(), child.location()));
  return reserve_for(above, child.space(), nodes, child.location(), parent.patience);
}

}  // namespace oncely
