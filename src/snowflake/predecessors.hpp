#pragma once

#include <oncely/event.hpp>

#include <chrono>
#include <cstdint>
#include <deque>
#include <vector>

#include "registry/registry.hpp"

namespace oncely {

/// Holds the slots that a generator's claims have replaced, until their holders are in the history.
class Predecessors {
 public:
  /// If `keep_for` is zero, nothing is held or recorded.
  explicit Predecessors(std::chrono::milliseconds keep_for) : keep_for_(keep_for) {}

  void add(std::uint32_t node, Slot replaced);
  [[nodiscard]] bool empty() const { return waiting_.empty(); }

  /// Makes one attempt to record each holder. A holder is given up after three attempts, or if this
  /// is the `last_chance`. The result has a warning for each such holder, so that a log keeps it.
  std::vector<Event> record(Registry& registry, const Namespace& space, const Deadline& deadline,
                            bool last_chance);

 private:
  struct Predecessor {
    std::uint32_t node = 0;
    Slot slot;
    int attempts = 0;
  };

  std::chrono::milliseconds keep_for_;
  std::deque<Predecessor> waiting_;
};

}  // namespace oncely
