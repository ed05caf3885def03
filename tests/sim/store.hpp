#pragma once

#include <map>

#include "registry/registry.hpp"
#include "sim/world.hpp"

namespace oncely::sim {

/// A registry in memory. It remembers every write, so that it can serve a stale read or be restored
/// to any moment. Operators call it directly, and workers through the Network.
class Store final : public Registry {
 public:
  Store(World& world, const std::string& name, const Namespace& space, bool with_floor);
  /// Makes a store with no records.
  Store(World& world, const std::string& name);

  Result<Snapshot> read(const Read& request, const Deadline& /*deadline*/) override {
    return read_as_of(request, writes_);
  }
  Result<Written> cas(const Write& request, const Deadline& /*deadline*/) override {
    return apply(request);
  }
  std::vector<Finding> examine(const Deadline& /*deadline*/) override { return {}; }

  /// Reads as from a replica that has seen only the first `writes` writes.
  [[nodiscard]] Snapshot read_as_of(const Read& request, std::uint64_t writes) const;
  Written apply(const Write& request);
  [[nodiscard]] std::uint64_t writes() const { return writes_; }
  /// Returns the namespace as it is now, even if it is retired.
  [[nodiscard]] Result<Namespace> space() const {
    return any_namespace_in(read_as_of({{std::string(Namespace::key)}}, writes_), location());
  }

  /// Ends the set-up. No backup and no replica lacks a write that was made before this call.
  void finish_setup() { setup_writes_ = writes_; }
  /// From now on, no loss undoes a write that was made before this call.
  void replicate() { replicated_ = writes_; }
  /// Chooses how many writes a backup or a replica has seen.
  std::uint64_t some_past() { return std::max(any_past(), replicated_); }
  /// Chooses the same for a stale read, which never comes from before the running server's start.
  std::uint64_t some_recent_past() { return std::max(any_past(), server_began_); }

  // The next three functions each lose all but the first `writes` writes.
  /// Restores a copy of the data folder, so the store shows no sign of the loss.
  void restore(std::uint64_t writes);
  void restore_dump(std::uint64_t writes);
  void promote(std::uint64_t writes);
  /// Promotes a second standby of the primary that the last promotion replaced. Both standbys show
  /// the same incarnation. Returns false if the last change was not a promotion.
  bool promote_sibling();
  void restart();

  [[nodiscard]] WallTime clock() const;
  [[nodiscard]] const std::string& server() const { return server_; }

  Span down_until{};
  Span clock_error{};

 private:
  struct Version {
    std::uint64_t write = 0;
    std::optional<std::string> value;
  };
  using History = std::vector<Version>;

  static const std::optional<std::string>& value_as_of(const History& history,
                                                       std::uint64_t writes);
  std::uint64_t any_past();
  [[nodiscard]] StoreState state(bool with_clock) const;

  World& world_;
  std::map<std::string, History, std::less<>> rows_;
  std::uint64_t writes_ = 0;
  std::uint64_t setup_writes_ = 0;
  std::uint64_t replicated_ = 0;
  // Whether every read reports the store's clock, even if it was not asked to.
  bool volunteers_clock_;
  Incarnation incarnation_{"cluster", "0", "0"};
  int changes_ = 0;  // Counts the changes of table or server, so that each gets a new number.
  std::string server_ = "0";
  std::uint64_t server_began_ = 0;
  std::optional<std::uint64_t> promoted_at_;
};

/// Reads a member of the record in a write, without the production decoder.
std::optional<std::int64_t> number_in(const Write& write, std::string_view member);

/// The mark that a write asks for, or 0 if its record has none.
std::uint64_t mark_in(const Write& write);

}  // namespace oncely::sim
