#pragma once

// A run is a sorted series of stretches in a SpillStore. Each stretch is stored as varints: how
// its key's words and its place differ from the previous stretch's, and its length if above one.

#include <algorithm>
#include <cstdint>
#include <vector>

#include "audit/spill_store.hpp"
#include "audit/stretch.hpp"

namespace oncely {

struct SortedRun {
  static constexpr std::size_t buffer_size = std::size_t{1} << 15U;
  static constexpr std::size_t longest_record = 64;

  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

template <typename Key>
class RunWriter {
 public:
  explicit RunWriter(SpillStore& store) : store_(store), begin_(store.size()) {}

  void add(const Stretch<Key>& stretch) {
    if (used_ + SortedRun::longest_record > buffer_.size()) flush();
    std::uint8_t* out = buffer_.data() + used_;
    for (std::size_t i = 0; i < stretch.first.size(); ++i) {
      out = put(out, stretch.first[i] - previous_.first[i]);
    }
    const std::uint64_t place = stretch.place;
    const std::uint64_t before = previous_.place;
    const bool back = place < before;
    out = put(out, (back ? before - place : place - before) << 2U | (back ? 2U : 0U) |
                       (stretch.more > 0 ? 1U : 0U));
    if (stretch.more > 0) out = put(out, stretch.more);
    used_ = static_cast<std::size_t>(out - buffer_.data());
    previous_ = stretch;
  }

  SortedRun finish() {
    flush();
    return {begin_, store_.size()};
  }

 private:
  static std::uint8_t* put(std::uint8_t* out, std::uint64_t number) {
    for (; number >= 0x80; number >>= 7U) *out++ = static_cast<std::uint8_t>(number | 0x80U);
    *out = static_cast<std::uint8_t>(number);
    return out + 1;
  }

  void flush() {
    store_.append({buffer_.data(), used_});
    used_ = 0;
  }

  SpillStore& store_;
  std::uint64_t begin_;
  std::vector<std::uint8_t> buffer_ = std::vector<std::uint8_t>(SortedRun::buffer_size);
  std::size_t used_ = 0;
  Stretch<Key> previous_{};
};

template <typename Key>
class RunReader {
 public:
  RunReader(const SpillStore& store, SortedRun run) : store_(&store), unread_(run) {}

  /// Reads the next stretch into `current`. Returns false at the end of the run.
  bool advance() {
    if (filled_ - used_ < SortedRun::longest_record) refill();
    if (used_ == filled_) return false;
    const std::uint8_t* in = buffer_.data() + used_;
    for (std::uint64_t& word : current_.first) word += take(in);
    const std::uint64_t step = take(in);
    const std::uint64_t before = current_.place;
    current_.place =
        ((step & 2U) != 0 ? before - (step >> 2U) : before + (step >> 2U)) & 0xFFFF'FFFF'FFFFU;
    current_.more = ((step & 1U) != 0 ? take(in) : 0) & Stretch<Key>::most_more;
    used_ = static_cast<std::size_t>(in - buffer_.data());
    return true;
  }

  [[nodiscard]] const Stretch<Key>& current() const { return current_; }

 private:
  static std::uint64_t take(const std::uint8_t*& in) {
    std::uint64_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
      const std::uint64_t byte = *in++;
      number |= (byte & 0x7FU) << shift;
      if (byte < 0x80) return number;
    }
  }

  void refill() {
    if (unread_.begin == unread_.end) return;
    const std::size_t kept = filled_ - used_;
    std::copy_n(buffer_.data() + used_, kept, buffer_.data());
    const std::size_t count =
        std::min<std::uint64_t>(buffer_.size() - kept, unread_.end - unread_.begin);
    store_->read(unread_.begin, {buffer_.data() + kept, count});
    unread_.begin += count;
    used_ = 0;
    filled_ = kept + count;
  }

  const SpillStore* store_;
  SortedRun unread_;
  std::vector<std::uint8_t> buffer_ = std::vector<std::uint8_t>(SortedRun::buffer_size);
  std::size_t used_ = 0;
  std::size_t filled_ = 0;
  Stretch<Key> current_{};
};

/// Calls `visit` with every stretch of `runs`, in order of their first IDs.
template <typename Key, typename Visit>
void merge_runs(const SpillStore& store, std::span<const SortedRun> runs, Visit visit) {
  struct Head {
    Key key;
    RunReader<Key>* reader;
  };
  std::vector<RunReader<Key>> readers;
  readers.reserve(runs.size());
  std::vector<Head> heap;
  for (const SortedRun run : runs) {
    RunReader<Key>& reader = readers.emplace_back(store, run);
    if (reader.advance()) heap.push_back({reader.current().first, &reader});
  }
  std::make_heap(heap.begin(), heap.end(),
                 [](const Head& left, const Head& right) { return below(right.key, left.key); });
  while (!heap.empty()) {
    Head head = heap.front();
    visit(head.reader->current());
    if (head.reader->advance()) {
      head.key = head.reader->current().first;
    } else {
      head = heap.back();
      heap.pop_back();
      if (heap.empty()) return;
    }
    // Moving the top down takes two comparisons while one run stays lowest, as it does for nearly
    // sorted input. A pop and a push would each walk the whole height of the heap.
    std::size_t at = 0;
    for (std::size_t child = 1; child < heap.size(); child = 2 * at + 1) {
      const std::size_t other = std::min(child + 1, heap.size() - 1);
      child += below(heap[other].key, heap[child].key) ? 1U : 0U;
      if (!below(heap[child].key, head.key)) break;
      heap[at] = heap[child];
      at = child;
    }
    heap[at] = head;
  }
}

}  // namespace oncely
