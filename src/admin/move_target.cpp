#include "admin/move_target.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "admin/handover.hpp"
#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "namespaces/finding.hpp"
#include "os/entropy.hpp"
#include "protocol/advice.hpp"
#include "protocol/counter.hpp"
#include "protocol/history.hpp"
#include "protocol/record_reader.hpp"

namespace oncely {
namespace {

Error mismatch(std::string why) { return {ErrorCode::namespace_mismatch, std::move(why)}; }

/// The new side as it was read, before it has a namespace of the move's.
struct Target {
  std::unique_ptr<Registry> registry;
  Snapshot records;
  std::optional<Namespace> space;

  [[nodiscard]] const NamespaceLocation& location() const { return registry->location(); }
  [[nodiscard]] bool comes_from(const Editor& from) const {
    return space && !space->is_retired() && names(space->moved_from, from);
  }
};

Result<Target> read_target(const Access& access) {
  Target target{TRY(access.connect()), {}, {}};
  Registry& registry = *target.registry;
  if (TRY(read_patiently(registry, {{std::string(Namespace::key)}}, access.timeout)).rows.empty()) {
    TRY(registry.prepare(Deadline(access.timeout)));
  }
  const os::ClockSource& clock = traits_of(target.location()).clock;
  const BootTime sent = clock.boot();
  const Read all = all_but_history(true);
  target.records = TRY(read_patiently(registry, all, access.timeout));
  TRY(check_both_clocks(target.records.store, target.location(), sent, clock.now()));
  if (target.records.find(Namespace::key)) {
    target.space = TRY(any_namespace_in(target.records, target.location()));
  }
  return target;
}

/// Returns whether the target has a counter, or a slot other than one that a move has only barred.
/// A namespace that came from `from` may lie among the records of the one that it replaced.
bool has_been_used(const Target& target, const Editor& from) {
  return std::ranges::any_of(target.records.rows, [&](const auto& row) {
    const auto node = node_of(row.first);
    if (!node && !counter_of(row.first)) return false;
    const std::string identity = RecordReader(row.second).text("identity");
    if (target.comes_from(from) && identity != target.space.value().identity) return false;
    if (!node) return true;
    const auto slot = decode_slot(row.second, *node, target.location());
    return !slot || slot->mark != Tick() || !slot->reserved_by(Reservation::by_move);
  });
}

/// Fails unless the move may create its namespace on the target, in place of whatever is there.
Result<void> check_vacant(const Editor& from, const Target& target) {
  const Namespace& space = from.space();
  const std::string there = target.location().describe();
  if (target.space && target.space->identity == space.identity) {
    return mismatch(fmt::format("{} is {} itself, or a copy of it; name another registry with --to",
                                there, from.location().describe()));
  }
  if (const auto& link = space.moved_to) {
    if (link->registry != target.location().registry || link->name != target.location().name) {
      return mismatch(fmt::format("{} is being moved to {}; name that with --to",
                                  from.location().describe(), link->location().describe()));
    }
    if (has_barred_nodes(from) || (target.space && target.space->identity == link->identity)) {
      return side_is_gone(target.location(), "--cancel");
    }
  }
  if (target.space && names(target.space->predecessor, from))
    return changed_meanwhile(target.location());
  // A namespace that was retired in favour of this one has handed over all that it knew.
  if (target.space && target.space->is_retired() && names(target.space->moved_to, from)) return {};
  if (has_been_used(target, from) ||
      (target.space && target.space->is_moving() && !target.comes_from(from))) {
    return mismatch(
        fmt::format("{} has been used, so its IDs may equal those of {}\n  move to a "
                    "name that is not taken, with --to-namespace",
                    there, from.location().describe()));
  }
  if (!target.space || target.space->layout.same_bits(space.layout)) return {};
  return mismatch(
      fmt::format("{} exists with layout {}, not {}\n  move to a name that is not "
                  "taken, with --to-namespace",
                  there, target.space->layout.name(), space.layout.name()));
}

/// Bars each node that has no slot of the new namespace yet.
Result<void> bar_nodes(const Editor& from, Target& target, const Access& access,
                       const std::string& identity) {
  Slot barred = new_slot(from.space());
  barred.identity = identity;
  barred.reservation = {"the move from " + from.location().registry, Reservation::by_move};
  const auto bar = [&](Registry& registry, std::uint32_t node) -> Result<void> {
    const std::string key = slot_key(node);
    const auto change = [&](const Snapshot& seen) -> Result<std::optional<std::string>> {
      const auto bytes = seen.find(key);
      if (!bytes) return std::optional(encode(barred));
      if (TRY(decode_slot(*bytes, node, target.location())).identity == identity) {
        return std::optional<std::string>();
      }
      // Another namespace's slot is replaced only as it was first read, and judged.
      if (bytes == target.records.find(key)) return std::optional(encode(barred));
      return mismatch(target.location().describe() + " came into use during this command");
    };
    const auto reply = TRY(rewrite(registry, target.records, key, change, access.timeout));
    return reply ? check_same_server(target.records.store, *reply, target.location())
                 : Result<void>();
  };
  return for_each_node(access, *target.registry, all_nodes(from), bar);
}

Result<void> create_namespace(const Editor& from, Target& target, const Access& access) {
  Namespace space = from.space();
  space.identity = space.moved_to.value().identity;
  space.has_floor = false;
  space.moved_to.reset();
  space.predecessor.reset();
  space.moved_from = link_to(from);
  const std::string key(Namespace::key);
  const Written written = TRY(target.registry->cas({key, target.records.find(key), encode(space)},
                                                   Deadline(access.timeout)));
  if (written.applied)
    return check_same_server(target.records.store, written.store, target.location());
  return changed_meanwhile(target.location());
}

}  // namespace

Link link_to(const Editor& editor) {
  return {editor.location().registry, editor.location().name, editor.space().identity};
}

std::optional<Editor> successor_of(const Editor& from, const Access& access) {
  auto to = Editor::open(access);
  const bool succeeded =
      to && names(to->space().predecessor, from) && !names(to->space().moved_to, from);
  return succeeded ? std::optional(std::move(*to)) : std::nullopt;
}

Error side_is_gone(const NamespaceLocation& location, std::string_view flag) {
  return {
      ErrorCode::namespace_missing,
      fmt::format("{} is gone or has been replaced, although the move had begun\n  check the URL, "
                  "and during a restore wait until it has ended. If it is gone for good, stop "
                  "every process that used it, and run this command with {} --lost",
                  location.describe(), flag)};
}

Result<Editor> open_target(Editor& from, const Access& access) {
  Target target = TRY(read_target(access));
  const NamespaceLocation& location = target.location();
  if (traits_of(location).creates_namespaces || traits_of(from.location()).per_user) {
    return bad_argument(
        "a move can neither begin nor end on `local`, since each user of the host has their own\n"
        "  to leave it, stop its users, and on the new registry " +
        std::string(advice::init_after_loss));
  }
  if (location.registry.size() > Link::longest_url ||
      from.location().registry.size() > Link::longest_url) {
    return bad_argument("a move needs registry URLs of at most 1,000 bytes");
  }
  // A namespace that the link does not name, or that was given up, is the late write of a move that
  // has been cancelled.
  const std::optional<Link>& link = from.space().moved_to;
  const auto is_target = [&](const std::optional<Link>& some) {
    return some && some->identity == target.space.value().identity;
  };
  const bool exists =
      target.comes_from(from) && (link ? is_target(link) : !is_target(from.space().predecessor));
  if (!exists) TRY(check_vacant(from, target));
  const std::string identity = exists ? target.space.value().identity
                               : link ? link->identity
                                      : os::random_token();
  // Of two commands that race, this write lets only one go on. It also chooses the new identity.
  TRY(from.change_namespace(
      [&](Namespace& space) { space.moved_to = {location.registry, location.name, identity}; }));
  TRY(from.refresh());
  TRY(bar_nodes(from, target, access, identity));
  if (!exists) TRY(create_namespace(from, target, access));
  Editor to = TRY(Editor::open(access));
  if (to.space().identity != identity || !names(to.space().moved_from, from))
    return changed_meanwhile(location);
  TRY(check_new_counters(to));
  return to;
}

}  // namespace oncely
