#pragma once

#include <algorithm>
#include <cstdint>
#include <future>
#include <string>
#include <vector>

#include "audit/sorted_run.hpp"

namespace oncely {

/// Sorts any number of IDs within `memory` bytes. It collects them in blocks, sorts each block into
/// a run, and merges the runs. Blocks get a quarter of the memory, runs half, and merging the rest.
template <typename Key>
class IdSorter {
 public:
  IdSorter(std::uint64_t memory, std::string temp_folder)
      : block_size_(std::clamp<std::size_t>(memory / 12 / sizeof(Stretch<Key>), 1, largest_block)),
        most_runs_(std::max<std::size_t>(memory / 4 / SortedRun::buffer_size, 2)),
        store_(memory / 2, std::move(temp_folder)) {
    block_.reserve(block_size_);
  }

  void add(const Key& key, std::uint64_t place) {
    if (!block_.empty()) {
      Stretch<Key>& open = block_.back();
      const Key last = open.last();
      if (key.back() == last.back() + 1 && key.back() != 0 && same_high_words(key, last) &&
          place == open.place_of(key) && open.more < Stretch<Key>::most_more) {
        ++open.more;
        return;
      }
      if (block_.size() == block_size_) write_block();
    }
    block_.push_back({key, place & 0xFFFF'FFFF'FFFFU, 0});
  }

  /// Calls `visit` with every stretch, in order of their first IDs.
  template <typename Visit>
  void finish(Visit visit) {
    write_block();
    writing_.get();
    std::size_t merged = 0;
    while (runs_.size() - merged > most_runs_) {
      const std::size_t count = std::min(most_runs_, runs_.size() - merged - most_runs_ + 1);
      RunWriter<Key> writer(store_);
      merge_runs<Key>(store_, std::span(runs_).subspan(merged, count),
                      [&writer](const Stretch<Key>& stretch) { writer.add(stretch); });
      runs_.push_back(writer.finish());
      merged += count;
    }
    merge_runs<Key>(store_, std::span(runs_).subspan(merged), visit);
  }

  [[nodiscard]] std::uint64_t spilled() const { return store_.spilled(); }

 private:
  /// A larger block would be sorted outside the processor's cache.
  static constexpr std::size_t largest_block = std::size_t{1} << 18U;

  /// For a smaller block, starting a thread costs more than it saves.
  static constexpr std::size_t smallest_for_thread = 4096;

  /// Another thread makes the full block into a run while this one fills the next.
  void write_block() {
    if (writing_.valid()) writing_.get();
    std::swap(block_, full_);
    block_.clear();
    block_.reserve(block_size_);
    const auto policy = full_.size() < smallest_for_thread
                            ? std::launch::deferred
                            : std::launch::async | std::launch::deferred;
    writing_ = std::async(policy, [this] { write_run(full_); });
  }

  void write_run(std::span<Stretch<Key>> block) {
    const auto before = [](const auto& left, const auto& right) {
      return below(left.first, right.first);
    };
    if (!std::is_sorted(block.begin(), block.end(), before)) {
      spare_.resize(block.size());
      sort_stretches<Key>(block, spare_);
    }
    RunWriter<Key> writer(store_);
    for (const Stretch<Key>& stretch : block) writer.add(stretch);
    runs_.push_back(writer.finish());
  }

  std::size_t block_size_;
  std::size_t most_runs_;  ///< How many runs are merged at once.
  std::vector<Stretch<Key>> block_;
  // The other thread owns the members below until `writing_` is done. `writing_` is declared last,
  // so that its destructor waits for that thread before they are destroyed.
  SpillStore store_;
  std::vector<Stretch<Key>> full_;
  std::vector<Stretch<Key>> spare_;
  std::vector<SortedRun> runs_;
  std::future<void> writing_;
};

}  // namespace oncely
