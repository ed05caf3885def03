#pragma once

#include <oncely/id.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "audit/spill_store.hpp"

namespace oncely::infer {

/// An ID, and the time in Unix milliseconds at which its row was made.
struct Row {
  static constexpr std::int64_t no_time = INT64_MIN;

  std::uint64_t id = 0;
  std::int64_t time = no_time;
};

/// Keeps every row for later passes, and an even sample of those that have a time.
class RowStore {
 public:
  static constexpr std::size_t sample_size = 50'000;

  RowStore(std::uint64_t memory, std::string temp_folder)
      : store_(memory, std::move(temp_folder)) {}

  void add(Row row) {
    if (pending_.size() == block_size) {
      store_.append({reinterpret_cast<const std::uint8_t*>(pending_.data()), block_bytes});
      pending_.clear();
    }
    pending_.push_back(row);
    if (row.time == Row::no_time) return;
    // A hash stands in for chance, so that one file always gives one answer.
    if (++timed_ <= sample_size) {
      sample_.push_back(row);
    } else if (const std::uint64_t place = detail::mix(timed_) % timed_; place < sample_size) {
      sample_[place] = row;
    }
  }

  template <typename Visit>
  void for_each(Visit visit) const {
    std::vector<Row> block(block_size);
    for (std::uint64_t offset = 0; offset < store_.size(); offset += block_bytes) {
      store_.read(offset, {reinterpret_cast<std::uint8_t*>(block.data()), block_bytes});
      for (const Row& row : block) visit(row);
    }
    for (const Row& row : pending_) visit(row);
  }

  /// Returns the sample in the order of its IDs, with one row for each ID.
  [[nodiscard]] std::vector<Row> sample() const {
    std::vector<Row> rows = sample_;
    std::ranges::stable_sort(rows, {}, &Row::id);
    rows.erase(std::ranges::unique(rows, {}, &Row::id).begin(), rows.end());
    return rows;
  }

  /// The number of rows that have a time.
  [[nodiscard]] std::uint64_t timed() const { return timed_; }

 private:
  static constexpr std::size_t block_size = 4096;
  static constexpr std::size_t block_bytes = block_size * sizeof(Row);

  SpillStore store_;
  std::vector<Row> pending_, sample_;
  std::uint64_t timed_ = 0;
};

}  // namespace oncely::infer
