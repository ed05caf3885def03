#pragma once

#include <map>

#include "registry/registry.hpp"
#include "sim/world.hpp"

namespace oncely::sim {

/// A registry in memory. It remembers every write, so that it can serve a stale read or be restored
/// to any moment. Operators call it directly, and workers through the Network.
class Store final : public Registry {
 public:
  Store(World& world, const std::string& name, const Namespace& space);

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
  void restore(std::uint64_t writes);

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
  [[nodiscard]] WallTime clock() const;

  World& world_;
  std::map<std::string, History, std::less<>> rows_;
  std::uint64_t writes_ = 0;
  std::uint64_t setup_writes_ = 0;
  bool volunteers_clock_;
};

/// The mark that a write asks for, read without the production decoder.
std::uint64_t mark_in(const Write& write);

}  // namespace oncely::sim
