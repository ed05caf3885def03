#include "admin/init.hpp"

#include <fmt/core.h>

#include "admin/floors.hpp"
#include "namespaces/finding.hpp"
#include "protocol/clock_check.hpp"
#include "protocol/lifetime.hpp"
#include "time/times.hpp"

namespace oncely {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

[[noreturn]] void refuse(std::string why) {
  Error(ErrorCode::invalid_argument, std::move(why)).raise();
}

void choose_datacenter(Namespace& space, std::uint32_t datacenter, std::optional<int> bits) {
  if (bits) space.layout = space.layout.with_datacenter_bits(*bits).value();
  for (const Layout::Field& field : space.layout.fields()) {
    if (field.name != "datacenter") continue;
    if (datacenter >> field.bits != 0) {
      refuse(fmt::format("datacenter {} does not fit {} datacenter bits; the largest is {}",
                         datacenter, field.bits, (1U << field.bits) - 1));
    }
    const int worker_bits = space.layout.node_bits() - field.bits;
    space.nodes = {datacenter << worker_bits, ((datacenter + 1) << worker_bits) - 1};
    return;
  }
  refuse("--datacenter needs --datacenter-bits, since the layout has no datacenter field");
}

/// `base`, changed by whatever the request names.
Namespace as_requested(Namespace base, const InitRequest& request) {
  Namespace space = std::move(base);
  if (request.layout && !request.layout->same_bits(space.layout)) space.layout = *request.layout;
  space.lease = request.lease.value_or(space.lease);
  space.max_drift = request.max_drift.value_or(space.max_drift);
  space.nodes = request.nodes.value_or(space.nodes);
  if (request.datacenter) choose_datacenter(space, *request.datacenter, request.datacenter_bits);
  space.not_before = request.not_before.value_or(space.not_before);
  if (request.after_id) {
    space.not_before = space.layout.decompose(*request.after_id).time() + space.layout.tick();
  }
  return space;
}

void check_new(const Namespace& space, bool force) {
  const WallTime now = os::wall_now();
  if (const auto error = check_lifetime(space.layout, now)) error->raise();
  if (space.lease < Namespace::shortest_lease || space.lease > Namespace::longest_lease) {
    refuse("the lease must be from 500ms to 24h");
  }
  if (space.max_drift > Namespace::largest_drift) refuse("max-drift must be at most 1h");
  if (space.nodes.last > space.layout.max_node()) {
    refuse(fmt::format("node {} does not fit the layout's {} node bits; the largest is {}",
                       space.nodes.last, space.layout.node_bits(), space.layout.max_node()));
  }
  if (space.not_before >= space.layout.end()) {
    refuse(fmt::format("no ID could ever be minted: {} is not before the layout's end, {}",
                       format_time(space.not_before), format_time(space.layout.end())));
  }
  if (space.not_before > now + 1h && !force) {
    refuse(
        fmt::format("no ID could be minted before {}, which is {} away; check the time or the "
                    "ID and its layout, or pass --force",
                    format_time(space.not_before), format_duration(space.not_before - now)));
  }
}

void check_unchanged(const Namespace& pinned, const InitRequest& request,
                     const NamespaceLocation& location) {
  const Namespace wanted = as_requested(pinned, request);
  const auto conflict = [&location](std::string_view what, const std::string& has,
                                    const std::string& asked, std::string_view advice) {
    Error(ErrorCode::namespace_mismatch,
          fmt::format("{} exists with {} {}, not {}, and that cannot change; {}",
                      location.describe(), what, has, asked, advice))
        .raise();
  };
  const auto range = [](NodeRange nodes) { return fmt::format("{}-{}", nodes.first, nodes.last); };
  constexpr std::string_view advice = "leave that option out, or use another namespace";
  if (wanted.layout != pinned.layout) {
    conflict("layout", pinned.layout.name(), wanted.layout.name(), advice);
  }
  if (wanted.nodes != pinned.nodes)
    conflict("nodes", range(pinned.nodes), range(wanted.nodes), advice);
  if (wanted.lease != pinned.lease) {
    conflict("lease", format_duration(pinned.lease), format_duration(wanted.lease), advice);
  }
  if (wanted.max_drift != pinned.max_drift) {
    conflict("max-drift", format_duration(pinned.max_drift), format_duration(wanted.max_drift),
             advice);
  }
  // Passing over a later time in silence would leave an operator sure of a guard that is not there.
  const milliseconds slack = request.not_before_is_relative ? clock_tolerance : 0ms;
  if (std::chrono::abs(wanted.not_before - pinned.not_before) > slack) {
    conflict("not-before",
             pinned.not_before == WallTime() ? "unset" : format_time(pinned.not_before),
             format_time(wanted.not_before), "after a restore, run `oncely registry recover`");
  }
}

}  // namespace

Initialised init_namespace(Registry& registry, const InitRequest& request, milliseconds timeout) {
  const NamespaceLocation& location = registry.location();
  const Read record{{std::string(Namespace::key)}};
  const Namespace fresh = new_namespace(request.layout.value_or(Layout()));
  // Reading first lets a role that may not create tables repeat an init.
  Snapshot snapshot = read_patiently(registry, record, timeout).value();
  if (snapshot.rows.empty()) {
    const Namespace space = as_requested(fresh, request);
    check_new(space, request.force);
    if (const auto error = registry.prepare(Deadline(timeout))) error->raise();
    const BootTime sent = os::boot_now();
    const Snapshot all = registry.read({{}, true}, Deadline(timeout)).value();
    if (const auto error = check_clock(all, space, location, "", sent, os::now());
        error && !request.force) {
      error->raise();
    }
    if (registry.cas({record.keys.front(), {}, encode(space)}, Deadline(timeout))->applied) {
      // This writes the floor, before any backup can be taken without it.
      return {read_with_floor(registry, {}, timeout).space, true};
    }
    snapshot = registry.read(record, Deadline(timeout)).value();
  }
  const Namespace pinned = namespace_in(snapshot, location).value();
  check_unchanged(pinned, request, location);
  return {pinned, false};
}

}  // namespace oncely
