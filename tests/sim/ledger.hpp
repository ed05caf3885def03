#pragma once

#include <utility>
#include <vector>

#include "sim/world.hpp"

namespace oncely::sim {

/// Records every ID of a run, and the worker that minted it.
class Ledger {
 public:
  /// Throws a Violation if `id`, which is not 0, has been entered before.
  void enter(std::uint64_t id, const Actor& minter) {
    Entry& entry = place_of(id);
    if (entry.id == id) {
      throw Violation{"repeat", fmt::format("{} minted {}, which {} had minted", minter.name, id,
                                            entry.minter->name)};
    }
    entry = {id, &minter};
    if (++size_ * 2 > entries_.size()) grow();
  }

 private:
  struct Entry {
    std::uint64_t id = 0;
    const Actor* minter = nullptr;
  };

  // The table uses open addressing, because an allocation for each ID would take most of a run's
  // time.
  Entry& place_of(std::uint64_t id) {
    for (std::size_t at = Dice(id).next();; ++at) {
      Entry& entry = entries_[at & (entries_.size() - 1)];
      if (entry.id == id || entry.id == 0) return entry;
    }
  }

  void grow() {
    for (const Entry& entry : std::exchange(entries_, std::vector<Entry>(entries_.size() * 2))) {
      if (entry.id != 0) place_of(entry.id) = entry;
    }
  }

  std::vector<Entry> entries_ = std::vector<Entry>(2048);
  std::size_t size_ = 0;
};

}  // namespace oncely::sim
