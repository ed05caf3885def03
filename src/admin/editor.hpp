#pragma once

// The commands that change a live namespace do so through an Editor. It keeps three rules for them:
//
// 1. A step counts as done only once a CAS is acknowledged, by the incarnation and server where the
//    floor was checked. A command that is repeated writes again, and does not trust what it reads.
// 2. Every write of a slot raises its count of writes. A write that is still on its way, from a
//    generator or from an interrupted command, then fails.
// 3. If the store may have lost writes, or another command has changed the namespace, the command
//    stops. Each command orders its writes so that it can stop after any of them.

#include <map>

#include "admin/floors.hpp"
#include "admin/rewriting.hpp"

namespace oncely {

class Editor {
 public:
  /// Changes a slot, and returns false if the slot is to stay as it is. It may be called several
  /// times for one node, and for several nodes at once.
  using SlotChange = std::function<Result<bool>(std::uint32_t node, Slot& slot)>;
  using Slots = std::map<std::uint32_t, Slot>;

  /// Reads every record, over `connected` or else over a new connection. It fails if this host's
  /// clock and the store's disagree.
  static Result<Editor> open(Access access, Registry* connected = nullptr);
  /// Works like `open`, but also fails if the namespace is retired or is being moved.
  static Result<Editor> open_settled(Access access, Registry* connected = nullptr);

  /// Reads every record again.
  Result<void> refresh();

  [[nodiscard]] const Access& access() const { return access_; }
  [[nodiscard]] Registry& registry() const { return *registry_; }
  [[nodiscard]] const NamespaceLocation& location() const { return registry_->location(); }
  [[nodiscard]] const os::ClockSource& clock() const { return traits_of(location()).clock; }
  /// The records as they were last read, with this editor's later writes.
  [[nodiscard]] const CheckedRead& seen() const { return seen_; }
  [[nodiscard]] const Namespace& space() const { return seen_.space; }
  [[nodiscard]] Result<Slot> slot(std::uint32_t node) const;
  /// Returns every stored slot that can be read, inside the namespace's range or not.
  [[nodiscard]] Slots slots() const;

  /// Returns the later of this host's clock and the store's.
  [[nodiscard]] WallTime now() const;
  /// Returns a time that both clocks have reached.
  [[nodiscard]] WallTime reached() const;
  /// Returns whether the slot has a holder whose grant may not have ended.
  [[nodiscard]] bool live(const Slot& slot) const;
  /// Names each live holder as in `web-3 pid 812 on node 4`. On a retired side, where every slot is
  /// reserved, it names those whose last grant has not ended.
  [[nodiscard]] std::vector<std::string> live_holders(bool only_first_release = false) const;

  Result<void> change_namespace(const std::function<void(Namespace&)>& change);
  /// Rewrites the namespace as it is, which stops every other command that is under way.
  Result<void> touch_namespace() {
    return change_namespace([](Namespace& /*space*/) {});
  }
  /// Returns the slots that it wrote. It adds to the history any holder that `change` erases.
  Result<Slots> change_slots(const Nodes& nodes, const SlotChange& change);
  /// Rewrites the slots as they are, so that every write that was prepared before then fails.
  Result<void> touch_slots(const Nodes& nodes);
  Result<void> change_record(const std::string& key, const Change& change);

 private:
  explicit Editor(Access access) : access_(std::move(access)) {}
  Result<CheckedRead> read_all();
  Result<std::optional<std::string>> write(Registry& registry, const std::string& key,
                                           const Change& change) const;
  [[nodiscard]] Result<void> check_unchanged(const Snapshot& snapshot) const;

  Access access_;
  std::unique_ptr<Registry> own_connection_;
  Registry* registry_ = nullptr;
  CheckedRead seen_;
  std::map<std::uint32_t, std::int64_t>
      written_;  // The count of writes in each slot that we wrote.
  BootTime read_sent_{};
  BootTime read_answered_{};
};

/// Fails unless this host's clock agrees with the store's, in a reply to a request sent at `sent`.
Result<void> check_both_clocks(const StoreState& store, const NamespaceLocation& location,
                               BootTime sent, Now now);

/// Fails unless a write's reply comes from the incarnation and server that an earlier read showed.
Result<void> check_same_server(const StoreState& read, const StoreState& reply,
                               const NamespaceLocation& location);

/// Returns the error for a namespace record that is no longer as the command read it.
Error changed_meanwhile(const NamespaceLocation& location);

/// Adds to a command's error that the command is safe to run again, if that can help.
Error incomplete(const Error& error);

}  // namespace oncely
