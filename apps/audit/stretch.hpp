#pragma once

// The items that the auditor sorts, and the function that sorts a block of them in memory.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

namespace oncely {

/// An ID of `Bytes` bytes as a number, with its high word first.
template <std::size_t Bytes>
using AuditKey = std::array<std::uint64_t, (Bytes + 7) / 8>;

/// A stretch is a series of consecutive IDs on consecutive lines, as a busy generator writes them.
/// Most stretches hold one ID. The IDs of a stretch differ only in their last word.
template <typename Key>
struct Stretch {
  static constexpr std::uint64_t most_more = 0xFFFF;

  Key first;
  std::uint64_t place : 48;  ///< The line of `first`, counted through all files.
  std::uint64_t more : 16;   ///< How many IDs follow it.

  [[nodiscard]] Key last() const {
    Key key = first;
    key.back() += more;
    return key;
  }

  [[nodiscard]] std::uint64_t place_of(const Key& key) const {
    return place + (key.back() - first.back());
  }
};

/// Unlike std::array's operators, this function and the next compile to one comparison a word.
template <typename Key>
bool below(const Key& left, const Key& right) {
  for (std::size_t i = 0; i + 1 < left.size(); ++i) {
    if (left[i] != right[i]) return left[i] < right[i];
  }
  return left.back() < right.back();
}

template <typename Key>
bool same_high_words(const Key& left, const Key& right) {
  for (std::size_t i = 0; i + 1 < left.size(); ++i) {
    if (left[i] != right[i]) return false;
  }
  return true;
}

/// Sorts by `first` with a radix sort, high bits first. Neighbouring IDs share most of their bits,
/// so the buckets divide only the range that the keys span. `spare` must be as long as `items`.
template <typename Key>
void sort_stretches(std::span<Stretch<Key>> items, std::span<Stretch<Key>> spare,
                    std::size_t word = 0) {
  constexpr std::size_t few = 24;
  constexpr int most_bits = 10;
  if (items.size() <= few) {
    for (std::size_t i = 1; i < items.size(); ++i) {
      const Stretch<Key> item = items[i];
      std::size_t at = i;
      for (; at > 0 && below(item.first, items[at - 1].first); --at) items[at] = items[at - 1];
      items[at] = item;
    }
    return;
  }
  std::uint64_t least = UINT64_MAX;
  std::uint64_t most = 0;
  for (const auto& item : items) {
    least = std::min(least, item.first[word]);
    most = std::max(most, item.first[word]);
  }
  if (least == most) {
    if (word + 1 < std::tuple_size_v<Key>) sort_stretches(items, spare, word + 1);
    return;
  }
  const auto width = [](std::uint64_t number) { return 64 - std::countl_zero(number); };
  const int shift = std::max(0, width(most - least) - std::min(most_bits, width(items.size())));
  const auto bucket = [&](const auto& item) { return (item.first[word] - least) >> shift; };
  const std::size_t buckets = ((most - least) >> shift) + 1;
  std::array<std::uint32_t, (1U << most_bits) + 1> starts;
  std::fill_n(starts.begin(), buckets + 1, 0);
  for (const auto& item : items) ++starts[bucket(item) + 1];
  for (std::size_t i = 1; i < buckets; ++i) starts[i] += starts[i - 1];
  for (const auto& item : items) spare[starts[bucket(item)]++] = item;
  std::copy_n(spare.begin(), items.size(), items.begin());
  // Placing the items has moved each entry of `starts` to the end of its bucket.
  for (std::size_t i = 0, from = 0; i < buckets; from = starts[i++]) {
    if (starts[i] - from > 1) sort_stretches(items.subspan(from, starts[i] - from), spare, word);
  }
}

}  // namespace oncely
