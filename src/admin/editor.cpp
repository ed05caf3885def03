#include "admin/editor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>

#include "diagnostics/try.hpp"
#include "namespaces/finding.hpp"
#include "namespaces/remembering.hpp"
#include "protocol/clock_check.hpp"
#include "time/times.hpp"

namespace oncely {
namespace {

using std::chrono::milliseconds;

Error failed_over(const NamespaceLocation& location) {
  return {ErrorCode::registry_unavailable,
          location.describe() + " was restarted, restored or failed over during this command"};
}

}  // namespace

Result<Editor> Editor::open(Access access, Registry* connected) {
  Editor editor(std::move(access));
  if (connected == nullptr) editor.own_connection_ = TRY(editor.access_.connect());
  editor.registry_ = connected != nullptr ? connected : editor.own_connection_.get();
  // This first read connects, so that the time for connecting does not blur the clock check.
  TRY(read_patiently(*editor.registry_, {{std::string(Namespace::key)}}, editor.access_.timeout));
  editor.seen_ = TRY(editor.read_all());
  return editor;
}

Result<Editor> Editor::open_settled(Access access, Registry* connected) {
  Editor editor = TRY(open(std::move(access), connected));
  const NamespaceLocation& here = editor.location();
  const Namespace space = TRY(namespace_in(editor.seen_.snapshot, here));
  if (!space.is_moving()) return editor;
  const Link& other = space.moved_to ? *space.moved_to : space.moved_from.value();
  return Error(
      ErrorCode::namespace_mismatch,
      fmt::format("{} is being moved {} {}\n  first end the move, with `oncely registry "
                  "move` and --finish or --cancel",
                  here.describe(), space.moved_to ? "to" : "from", other.location().describe()));
}

Result<CheckedRead> Editor::read_all() {
  const BootTime sent = clock().boot();
  CheckedRead seen = TRY(read_all_with_floor(*registry_, access_.timeout));
  TRY(check_both_clocks(seen.snapshot.store, location(), sent, clock().now()));
  read_sent_ = sent;
  read_answered_ = clock().boot();
  return seen;
}

Result<void> Editor::refresh() {
  CheckedRead fresh = TRY(read_all());
  TRY(check_unchanged(fresh.snapshot));
  // A read that lacks one of our own writes is stale, or shows a loss that the store hides.
  for (const auto& [node, writes] : written_) {
    if (TRY(slot_in(fresh.snapshot, node, space(), location())).writes < writes)
      return failed_over(location());
  }
  seen_ = std::move(fresh);
  return {};
}

Result<void> Editor::check_unchanged(const Snapshot& snapshot) const {
  const auto floor = decode_floor(snapshot.find(Floor::key).value_or(""), location());
  if (!floor || floor->loss != seen_.floor.loss) return failed_over(location());
  if (snapshot.find(Namespace::key) == seen_.snapshot.find(Namespace::key)) return {};
  return changed_meanwhile(location());
}

Result<Slot> Editor::slot(std::uint32_t node) const {
  return slot_in(seen_.snapshot, node, space(), location());
}

Editor::Slots Editor::slots() const {
  Slots found;
  for (const auto& row : seen_.snapshot.rows) {
    const auto node = node_of(row.first);
    if (!node || *node > space().layout.max_node()) continue;
    if (auto stored = slot(*node)) found.emplace(*node, std::move(*stored));
  }
  return found;
}

WallTime Editor::now() const {
  const Now host = clock().now();
  const StoreState& store = seen_.snapshot.store;
  if (!store.clock) return host.wall;
  const auto since = std::chrono::ceil<milliseconds>(host.boot - read_sent_);
  return std::max(host.wall, *store.clock + store.clock_step + since);
}

WallTime Editor::reached() const {
  const Now host = clock().now();
  const StoreState& store = seen_.snapshot.store;
  if (!store.clock) return host.wall;
  const auto since = std::chrono::floor<milliseconds>(host.boot - read_answered_);
  return std::min(host.wall, *store.clock - store.clock_step + since);
}

bool Editor::live(const Slot& slot) const {
  return slot.held() && start_of(space().layout, slot.mark) > reached();
}

std::vector<std::string> Editor::live_holders(bool only_first_release) const {
  std::vector<std::string> found;
  for (auto& [node, slot] : slots()) {
    if (space().is_retired() && slot.reserved_by(Reservation::by_move)) slot.reservation.reset();
    if (!live(slot) || (only_first_release && slot.holder.value().knows_floor)) continue;
    found.push_back(fmt::format("{} on node {}", describe(*slot.holder), node));
  }
  return found;
}

Result<void> Editor::change_namespace(const std::function<void(Namespace&)>& change) {
  Namespace desired = space();
  change(desired);
  desired.changed = std::max(now(), space().changed + milliseconds(1));
  const std::string key(Namespace::key);
  const Write request{key, seen_.snapshot.find(key), encode(desired)};
  const Written written = TRY(registry_->cas(request, Deadline(access_.timeout)));
  if (!written.applied) return changed_meanwhile(location());
  TRY(check_same_server(seen_.snapshot.store, written.store, location()));
  seen_.snapshot.rows[key] = request.desired;
  seen_.space = std::move(desired);
  return {};
}

/// Returns the bytes that it wrote, if it wrote any.
Result<std::optional<std::string>> Editor::write(Registry& registry, const std::string& key,
                                                 const Change& change) const {
  std::optional<std::string> desired;
  const auto checked = [&](const Snapshot& seen) -> Result<std::optional<std::string>> {
    if (&seen != &seen_.snapshot) TRY(check_unchanged(seen));
    return desired = TRY(change(seen));
  };
  const auto reply = TRY(rewrite(registry, seen_.snapshot, key, checked, access_.timeout));
  if (reply) TRY(check_same_server(seen_.snapshot.store, *reply, location()));
  return desired;
}

Result<void> Editor::change_record(const std::string& key, const Change& change) {
  if (auto bytes = TRY(write(*registry_, key, change))) seen_.snapshot.rows[key] = *bytes;
  return {};
}

Result<Editor::Slots> Editor::change_slots(const Nodes& nodes, const SlotChange& change) {
  std::mutex mutex;
  Slots written;
  const auto change_one = [&](Registry& registry, std::uint32_t node) -> Result<void> {
    Slot before;
    Slot after;
    const auto encoded = [&](const Snapshot& seen) -> Result<std::optional<std::string>> {
      after = before = TRY(slot_in(seen, node, space(), location()));
      ++after.writes;
      return TRY(change(node, after)) ? std::optional(encode(after)) : std::nullopt;
    };
    if (!TRY(write(registry, slot_key(node), encoded))) return {};
    if (!after.holder) {
      static_cast<void>(
          remember_holder(registry, space(), node, before, Deadline(access_.timeout)));
    }
    const std::lock_guard lock(mutex);
    written.insert_or_assign(node, std::move(after));
    return {};
  };
  TRY(for_each_node(access_, *registry_, nodes, change_one));
  for (const auto& [node, slot] : written) {
    seen_.snapshot.rows[slot_key(node)] = encode(slot);
    written_[node] = slot.writes;
  }
  return written;
}

Result<void> Editor::touch_slots(const Nodes& nodes) {
  TRY(change_slots(nodes, [](std::uint32_t /*node*/, Slot& /*slot*/) { return true; }));
  return {};
}

Result<void> check_both_clocks(const StoreState& store, const NamespaceLocation& location,
                               BootTime sent, Now now) {
  if (!store.clock || registry_agrees(store, sent, now)) return {};
  return Error(ErrorCode::clock_untrusted,
               fmt::format("this host's clock says {}, and that of {} says {}; this command sets "
                           "times by both, so first set the one that is wrong",
                           format_time(now.wall), location.registry, format_time(*store.clock)));
}

Result<void> check_same_server(const StoreState& read, const StoreState& reply,
                               const NamespaceLocation& location) {
  if (reply.incarnation == read.incarnation && reply.server == read.server) return {};
  return failed_over(location);
}

Error changed_meanwhile(const NamespaceLocation& location) {
  return {ErrorCode::registry_unavailable,
          location.describe() + " was changed by another command meanwhile"};
}

Error incomplete(const Error& error) {
  if (error.code() != ErrorCode::registry_unavailable) return error;
  return {error.code(), fmt::format("{}\n  the change may be incomplete, which is safe; run the "
                                    "same command again",
                                    error.message())};
}

}  // namespace oncely
