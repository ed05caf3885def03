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

  Result<Snapshot> read(const Read& request, const Deadline& /*deadline*/) override {
    return read_as_of(request, writes_);
  }
  Result<Written> cas(const Write& request, const Deadline& /*deadline*/) override {
    return apply(request);
  }
  std::vector<Finding> examine(const Deadline& /*deadline*/) override { return {}; }

  /// What a replica shows that has seen only the first `writes` writes.
  [[nodiscard]] Snapshot read_as_of(const Read& request, std::uint64_t writes) const;
  Written apply(const Write& request);
  [[nodiscard]] std::uint64_t writes() const { return writes_; }

  /// No backup and no replica is older than this call.
  void finish_setup() { setup_writes_ = writes_; }
  /// A number of writes at which a backup or a replica may stand.
  std::uint64_t some_past();
  /// The same for a stale read, which never comes from before the running server's start.
  std::uint64_t some_recent_past() { return std::max(some_past(), server_began_); }

  // Each of these loses all but the first `writes` writes.
  /// As from a copy of the data folder: the store shows nothing.
  void restore(std::uint64_t writes);
  void restore_dump(std::uint64_t writes);
  void promote(std::uint64_t writes);
  /// Promotes another standby of the last promotion's old primary, which shows the same
  /// incarnation. False if the last change was no promotion.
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
  [[nodiscard]] StoreState state(bool with_clock) const;

  World& world_;
  std::map<std::string, History, std::less<>> rows_;
  std::uint64_t writes_ = 0;
  std::uint64_t setup_writes_ = 0;
  bool volunteers_clock_;  // in every read
  Incarnation incarnation_{"cluster", "0", "0"};
  int changes_ = 0;  // of table or server, each of which gets a number of its own
  std::string server_ = "0";
  std::uint64_t server_began_ = 0;
  std::optional<std::uint64_t> promoted_at_;
};

/// A member of the record in a write, read without the production decoder.
std::optional<std::int64_t> number_in(const Write& write, std::string_view member);

/// The mark that a write asks for, or 0 if its record has none.
std::uint64_t mark_in(const Write& write);

}  // namespace oncely::sim
