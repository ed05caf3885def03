#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "audit/stretch.hpp"

namespace oncely {

/// Finds where stretches overlap. They must be added in order of their first IDs. The counts are
/// exact. Only the lowest repeated IDs are listed, each with the first lines on which it occurs.
template <typename Key>
class RepeatFinder {
 public:
  static constexpr std::size_t most_places = 10;

  struct Repeat {
    Key key;
    std::uint64_t occurrences = 0;
    std::vector<std::uint64_t> places;  ///< In ascending order.
  };

  explicit RepeatFinder(std::size_t most_listed) : most_listed_(most_listed) {}

  void add(const Stretch<Key>& stretch) {
    if (!furthest_ || below(furthest_->last(), stretch.first)) {
      furthest_ = stretch;
      return;
    }
    // Overlapping stretches share their high words, so comparing the last words is enough.
    const std::uint64_t first = stretch.first.back();
    const std::uint64_t last = std::min(stretch.last().back(), furthest_->last().back());
    duplicates_ += last - first + 1;
    if (!highest_repeat_ || below(*highest_repeat_, stretch.first)) {
      add_new_repeats(first, last);
    } else if (highest_repeat_->back() < last) {
      add_new_repeats(highest_repeat_->back() + 1, last);
    }
    auto repeat = std::partition_point(listed_.begin(), listed_.end(), [&](const Repeat& known) {
      return below(known.key, stretch.first);
    });
    for (; repeat != listed_.end() && repeat->key.back() <= last; ++repeat) {
      add_place(*repeat, stretch.place_of(repeat->key));
    }
    if (below(furthest_->last(), stretch.last())) furthest_ = stretch;
  }

  /// Counts every occurrence of an ID except its first.
  [[nodiscard]] std::uint64_t duplicates() const { return duplicates_; }
  /// Counts the IDs that occur more than once.
  [[nodiscard]] std::uint64_t repeated() const { return repeated_; }
  [[nodiscard]] const std::vector<Repeat>& listed() const { return listed_; }

 private:
  /// Records IDs that have just occurred for the second time. Their first occurrence must be in
  /// `furthest_`, the stretch that ends at the highest ID so far.
  void add_new_repeats(std::uint64_t first, std::uint64_t last) {
    repeated_ += last - first + 1;
    Key key = furthest_->first;
    for (std::uint64_t i = 0; i <= last - first && listed_.size() < most_listed_; ++i) {
      key.back() = first + i;
      listed_.push_back({key, 1, {furthest_->place_of(key)}});
    }
    key.back() = last;
    highest_repeat_ = key;
  }

  static void add_place(Repeat& repeat, std::uint64_t place) {
    ++repeat.occurrences;
    auto& places = repeat.places;
    places.insert(std::upper_bound(places.begin(), places.end(), place), place);
    if (places.size() > most_places) places.pop_back();
  }

  std::size_t most_listed_;
  std::optional<Stretch<Key>> furthest_;
  std::optional<Key> highest_repeat_;
  std::uint64_t duplicates_ = 0;
  std::uint64_t repeated_ = 0;
  std::vector<Repeat> listed_;
};

}  // namespace oncely
