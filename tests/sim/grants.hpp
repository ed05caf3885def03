#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "protocol/lease.hpp"
#include "sim/world.hpp"

namespace oncely::sim {

/// Records every grant of a run. Two grants that overlap are a fault even if no ID happens to be
/// minted twice.
class Grants {
 public:
  /// Records a grant, and returns the number that `extend` and `end` take.
  std::size_t open(const Actor& holder, const Grant& grant) {
    entries_.push_back({&holder, grant.node, grant.from, grant.from});
    extend(entries_.size() - 1, grant.until);
    return entries_.size() - 1;
  }

  void extend(std::size_t number, Tick until) {
    Entry& ours = entries_[number];
    ours.until = until;
    for (const Entry& other : entries_) {
      const Tick end = std::min(ours.until, other.until);
      const Tick start = std::max({ours.from, other.from, shared_until(ours.node)});
      if (overlap_ || other.holder == ours.holder || other.node != ours.node || start >= end) {
        continue;
      }
      overlap_ = {
          "overlap",
          fmt::format("{} and {} were both given the ticks {} until {} of node {}",
                      other.holder->name, ours.holder->name, start.count, end.count, ours.node)};
    }
  }

  /// Cuts a grant short because its holder has sealed its word.
  void end(std::size_t number, Tick first_unused) {
    entries_[number].until = std::min(entries_[number].until, first_unused);
  }

  /// Twins that woke inside one grant may both use this node up to `until`.
  void share(std::uint32_t node, Tick until) { shared_.push_back({nullptr, node, {}, until}); }

  [[nodiscard]] Tick shared_until(std::uint32_t node) const {
    Tick until;
    for (const Entry& entry : shared_) {
      if (entry.node == node) until = std::max(until, entry.until);
    }
    return until;
  }

  /// Returns the first overlap. It is reported only at the end of the run, so that a repeated ID is
  /// reported in its place if there is one.
  [[nodiscard]] const std::optional<Violation>& overlap() const { return overlap_; }

 private:
  struct Entry {
    const Actor* holder;
    std::uint32_t node;
    Tick from;
    Tick until;
  };

  std::vector<Entry> entries_;
  std::vector<Entry> shared_;
  std::optional<Violation> overlap_;
};

}  // namespace oncely::sim
