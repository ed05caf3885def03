#include "admin/init.hpp"

#include <fmt/core.h>

#include "admin/floors.hpp"
#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "namespaces/finding.hpp"
#include "protocol/advice.hpp"
#include "protocol/clock_check.hpp"
#include "protocol/floor.hpp"
#include "protocol/lifetime.hpp"
#include "text/strings.hpp"
#include "time/times.hpp"

namespace oncely {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

Result<void> choose_datacenter(Namespace& space, std::uint32_t datacenter,
                               std::optional<int> bits) {
  if (bits) space.layout = TRY(space.layout.with_datacenter_bits(*bits));
  for (const Layout::Field& field : space.layout.fields()) {
    if (field.name != "datacenter") continue;
    if (datacenter >> field.bits != 0) {
      return bad_argument(
          fmt::format("datacenter {} does not fit {} datacenter bits; the largest is {}",
                      datacenter, field.bits, (1U << field.bits) - 1));
    }
    const int worker_bits = space.layout.node_bits() - field.bits;
    space.nodes = {datacenter << worker_bits, ((datacenter + 1) << worker_bits) - 1};
    return {};
  }
  return bad_argument(
      "--datacenter needs --datacenter-bits, since the layout has no datacenter field");
}

/// Returns `base` with every setting that the request gives.
Result<Namespace> as_requested(Namespace base, const NamespaceSettings& request) {
  if ((request.nodes && request.datacenter) || (request.not_before && request.after_id)) {
    return bad_argument("give nodes or a datacenter, and not-before or after-id, but not both");
  }
  if (request.with_floor && (request.not_before || request.after_id)) {
    return bad_argument("--with-floor chooses the time itself; leave out not-before and after-id");
  }
  if (request.datacenter_bits && !request.datacenter) {
    return bad_argument(
        "--datacenter-bits needs --datacenter, the number of this registry's datacenter");
  }
  Namespace space = std::move(base);
  if (request.layout && !request.layout->same_bits(space.layout)) space.layout = *request.layout;
  space.lease = request.lease.value_or(space.lease);
  space.max_drift = request.max_drift.value_or(space.max_drift);
  space.nodes = request.nodes.value_or(space.nodes);
  if (request.datacenter)
    TRY(choose_datacenter(space, *request.datacenter, request.datacenter_bits));
  space.not_before = request.not_before.value_or(space.not_before);
  if (request.after_id) {
    space.not_before =
        TRY(space.layout.try_decompose(*request.after_id)).time() + space.layout.tick();
  }
  return space;
}

Result<void> check_new(const Namespace& space, WallTime now, bool force) {
  TRY(check_lifetime(space.layout, now));
  TRY(check_settings(space));
  if (space.not_before < WallTime()) return bad_argument("not-before must be in 1970 or later");
  if (space.not_before >= space.layout.end()) {
    return bad_argument(
        fmt::format("no ID could ever be minted: {} is not before the layout's end, {}",
                    format_time(space.not_before), format_time(space.layout.end())));
  }
  if (space.not_before > now + 1h && !force) {
    return bad_argument(
        fmt::format("no ID could be minted before {}, which is {} away; check the time or the "
                    "ID and its layout, or pass --force",
                    format_time(space.not_before), format_duration(space.not_before - now)));
  }
  return {};
}

/// A move writes the slots before the namespace. A namespace that `init` created among them would
/// share its nodes with the one that is being moved.
Result<void> check_no_move(const Snapshot& all, const NamespaceLocation& location) {
  for (const auto& [key, bytes] : all.rows) {
    const auto node = node_of(key);
    if (!node) continue;
    const auto slot = decode_slot(bytes, *node, location);
    if (!slot || !slot->reserved_by(Reservation::by_move)) continue;
    return Error(
        ErrorCode::namespace_mismatch,
        fmt::format("{} is half created by {}, so init could repeat that registry's IDs\n  "
                    "run `oncely registry move` again, until it succeeds",
                    location.describe(), printable(slot.value().reservation.value().name)));
  }
  return {};
}

/// Writes a duration exactly, and as one word that a flag accepts.
std::string duration_flag(milliseconds span) {
  if (span % 1s != 0ms) return fmt::format("{}ms", span.count());
  return span % 1min == 0ms && span > 0ms ? fmt::format("{}m", span / 1min)
                                          : fmt::format("{}s", span / 1s);
}

Result<void> check_unchanged(const Namespace& pinned, const NamespaceSettings& request,
                             const NamespaceLocation& location, milliseconds slack) {
  const Namespace wanted = TRY(as_requested(pinned, request));
  const auto conflict = [&location](std::string_view what, const std::string& has,
                                    const std::string& asked, std::string_view advice) {
    return Error(ErrorCode::namespace_mismatch,
                 fmt::format("{} exists with {} {}, not {}, and init changes nothing\n  {}",
                             location.describe(), what, has, asked, advice));
  };
  const auto settable = [&](std::string_view what, const std::string& has, const std::string& asked,
                            const std::string& value) {
    return conflict(what, has, asked,
                    fmt::format("leave that option out, or change it while the fleet runs: oncely "
                                "registry set --{} {} {}",
                                what, value, flags_for(location)));
  };
  const auto duration = [&](std::string_view what, milliseconds has, milliseconds asked) {
    return settable(what, format_duration(has), format_duration(asked), duration_flag(asked));
  };
  if (wanted.layout != pinned.layout) {
    return conflict(
        "layout", pinned.layout.name(), wanted.layout.name(),
        fmt::format("leave that option out; a layout cannot change, and {}", advice::next_layout));
  }
  if (wanted.nodes != pinned.nodes) {
    return settable("nodes", describe(pinned.nodes), describe(wanted.nodes),
                    describe(wanted.nodes));
  }
  if (wanted.lease != pinned.lease) return duration("lease", pinned.lease, wanted.lease);
  if (wanted.max_drift != pinned.max_drift) {
    return duration("max-drift", pinned.max_drift, wanted.max_drift);
  }
  // If a new not-before were silently ignored, the operator would rely on a guard that is missing.
  if (std::chrono::abs(wanted.not_before - pinned.not_before) > slack) {
    return conflict(
        "not-before", pinned.not_before == WallTime() ? "unset" : format_time(pinned.not_before),
        format_time(wanted.not_before), "after a restore, run `oncely registry recover`");
  }
  return {};
}

}  // namespace

Result<void> check_settings(const Namespace& space) {
  if (space.lease < Namespace::shortest_lease || space.lease > Namespace::longest_lease) {
    return bad_argument("the lease must be from 500ms to 24h");
  }
  if (space.max_drift < 0ms || space.max_drift > Namespace::largest_drift) {
    return bad_argument("max-drift must be from 0ms to 1h");
  }
  if (space.nodes.first > space.nodes.last) {
    return bad_argument("the range of nodes runs backwards; give the lower node first");
  }
  if (space.nodes.last > space.layout.max_node()) {
    return bad_argument(
        fmt::format("node {} does not fit the layout's {} node bits; the largest is {}",
                    space.nodes.last, space.layout.node_bits(), space.layout.max_node()));
  }
  return {};
}

Result<Initialised> init_namespace(Registry& registry, const NamespaceSettings& request,
                                   milliseconds timeout, milliseconds slack,
                                   const BeforeCreating& before_creating) {
  const NamespaceLocation& location = registry.location();
  const os::ClockSource& clock = traits_of(location).clock;
  const Read record{{std::string(Namespace::key)}};
  const Namespace fresh = new_namespace(request.layout.value_or(Layout()));
  // Reading first lets a role that may not create tables repeat an init.
  Snapshot snapshot = TRY(read_patiently(registry, record, timeout));
  if (snapshot.rows.empty()) {
    Namespace space = TRY(as_requested(fresh, request));
    TRY(check_new(space, clock.now().wall, request.force));
    TRY(registry.prepare(Deadline(timeout)));
    const BootTime sent = clock.boot();
    const Snapshot all = TRY(registry.read({{}, true}, Deadline(timeout)));
    if (!request.force) TRY(check_clock(all, space, location, "", sent, clock.now()));
    if (!request.force) TRY(check_no_move(all, location));
    if (request.with_floor) {
      const WallTime now = all.store.clock.value_or(clock.now().wall) + all.store.clock_step;
      space.not_before = now + floor_distance(space, now);
    }
    if (before_creating) TRY(before_creating(space));
    if (TRY(registry.cas({record.keys.front(), {}, encode(space)}, Deadline(timeout))).applied) {
      // This writes the floor, before any backup can be taken without it.
      return Initialised{TRY(read_with_floor(registry, {}, timeout)).space, true};
    }
    snapshot = TRY(registry.read(record, Deadline(timeout)));
  }
  const Namespace pinned = TRY(namespace_in(snapshot, location));
  TRY(check_unchanged(pinned, request, location, slack));
  return Initialised{pinned, false};
}

}  // namespace oncely
