#include "infer/split.hpp"

#include <bit>
#include <optional>
#include <set>

#include "infer/time_field.hpp"

namespace oncely::infer {
namespace {

// These are the limits of a layout.
constexpr int widest_node = 24;
constexpr int widest_sequence = 31;
/// Fewer IDs with a predecessor than this could be chance.
constexpr std::size_t fewest_steps = 10;

/// Of some IDs, how many have their predecessor in the table.
struct Steps {
  std::size_t ids = 0;
  std::size_t followed = 0;

  [[nodiscard]] double share() const {
    return ids == 0 ? 0 : static_cast<double>(followed) / static_cast<double>(ids);
  }
  [[nodiscard]] bool complete() const { return followed >= fewest_steps && share() >= 0.9; }
};

class SplitFinder {
 public:
  SplitFinder(std::span<const std::uint64_t> ids, int shift) : ids_(ids), shift_(shift) {
    for (std::size_t i = 0; i < ids.size(); ++i) {
      ever_set_ |= ids[i] & low_bits(shift);
      always_set_ &= ids[i];
      ticks_ += i == 0 || ids[i] >> shift != ids[i - 1] >> shift ? 1U : 0U;
    }
    find_sequence();
  }

  SplitFit fit(std::span<const Layout> presets, std::size_t same_epoch) {
    const Split widest = guess();
    fit_.split = widest;
    for (std::size_t i = 0; i < presets.size(); ++i) {
      const Split split = Split::of(presets[i]);
      if (!presets[i].mintable()) continue;
      if (i < same_epoch && confirms(split))
        return {split, true, split.sequence_bits, split.sequence_bits};
      if (!allows(split)) continue;
      // Among many nodes, one is odd. So many that are all even speak for a wider sequence.
      if (i >= same_epoch && split != widest && count_nodes(split) > 3) continue;
      fit_.split = split;
      break;
    }
    return fit_;
  }

 private:
  /// Looks at the IDs in which a counter that starts at bit `start` has just carried into `bit`.
  [[nodiscard]] Steps steps(int start, int bit) const {
    Steps found;
    const std::uint64_t one = std::uint64_t{1} << start;
    const std::uint64_t counter = low_bits(bit + 1) & ~low_bits(start);
    for (const std::uint64_t id : ids_) {
      if ((id & counter) != std::uint64_t{1} << bit) continue;
      ++found.ids;
      found.followed += std::ranges::binary_search(ids_, id - one) ? 1U : 0U;
    }
    return found;
  }

  /// Returns the bit in which neighbours most often differ by one, or -1. That finds a sequence
  /// which starts at random or has rows missing, but two nodes that share ticks look the same.
  [[nodiscard]] int commonest_step() const {
    std::vector<std::size_t> counts(static_cast<std::size_t>(shift_));
    for (std::size_t i = 1; i < ids_.size(); ++i) {
      const std::uint64_t step = ids_[i] - ids_[i - 1];
      if (std::has_single_bit(step) && ids_[i] >> shift_ == ids_[i - 1] >> shift_)
        ++counts[static_cast<std::size_t>(std::countr_zero(step))];
    }
    const auto most = std::ranges::max_element(counts);
    return *most < 3 ? -1 : static_cast<int>(most - counts.begin());
  }

  void find_sequence() {
    fit_.fewest_sequence_bits = fewest_bits();
    fit_.most_sequence_bits = most_bits();
    std::vector<Steps> starts;
    double best = 0;
    for (int bit = 0; bit < shift_; ++bit) {
      starts.push_back(steps(bit, bit));
      if (starts.back().followed >= 3) best = std::max(best, starts.back().share());
    }
    const auto first = std::ranges::find_if(starts, [best](const Steps& own) {
      return own.followed >= 3 && own.share() >= 0.98 * best;
    });
    const bool complete = first != starts.end() && first->complete();
    const int start = complete ? static_cast<int>(first - starts.begin()) : commonest_step();
    if (start < 0 || start > widest_node || (start > 0 && shift_ - start > widest_sequence)) return;
    start_ = start;
    if (!complete) return;

    int reached = start + 1;
    int stopped = start + 1;
    int proven = 1;
    for (; stopped < shift_; ++stopped) {
      const Steps carries = steps(start, stopped);
      if (carries.ids >= 3 && carries.share() < 0.5) break;
      if (carries.ids < 3 || carries.share() < 0.9) continue;
      reached = stopped + 1;
      // If nearly every tick is full, a carry into the next node looks like one in the sequence.
      if (start == 0 && 10 * count_full(stopped) < 8 * ticks_) proven = reached;
    }
    // A node that only ever mints beside a busier one looks like a second sequence.
    const bool rival = std::any_of(starts.begin() + reached, starts.end(), [&](const Steps& own) {
      return own.complete() && own.share() >= 0.98 * best;
    });
    if (start > 0) {
      // A bit just below that nearly counts is likely the real start, with some rows missing.
      const bool blurred = first[-1].followed >= 3 && first[-1].share() >= 0.5;
      // Bits that count above nothing but zeros may be nodes that take turns.
      if (rival || blurred || stopped < shift_ || (ever_set_ & low_bits(start)) == 0) return;
      fit_ = {{}, true, shift_ - start, shift_ - start};
    } else if (!rival && reached <= most_bits() && stopped >= fewest_bits()) {
      fit_ = {{}, true, std::max(proven, fewest_bits()), std::min(stopped, most_bits())};
    }
  }

  /// A counter from 0 sets no bit in every ID, and none without having set those below it.
  [[nodiscard]] bool may_count(int start, int bits) const {
    return ((always_set_ >> start) & low_bits(bits)) == 0 &&
           std::has_single_bit(((ever_set_ >> start) & low_bits(bits)) + 1);
  }

  /// Whether the rows could come from this split.
  [[nodiscard]] bool allows(Split split) const {
    const int start = split.node_low ? shift_ - split.sequence_bits : 0;
    if (start_ && start != *start_) return false;
    if (fit_.order_sure) {
      return split.sequence_bits >= fit_.fewest_sequence_bits &&
             split.sequence_bits <= fit_.most_sequence_bits;
    }
    if (!may_count(start, split.sequence_bits)) return false;
    const std::uint64_t mask = low_bits(split.sequence_bits);
    const std::uint64_t used = (ever_set_ >> start) & mask;
    if (used == 0 || used >= 31 || start_) return true;
    // A counter that stays low is at 0 more often than at 1.
    const auto value = [&](std::uint64_t id) { return (id >> start) & mask; };
    return 2 * std::ranges::count(ids_, 0U, value) > 3 * std::ranges::count(ids_, 1U, value);
  }

  /// Whether the rows bear out the split of a preset that has their epoch: the node's lowest bit
  /// varies, and the field below it takes values that lie close together, as a sequence's do.
  [[nodiscard]] bool confirms(Split split) const {
    if (split.node_low || !varies(split.sequence_bits) || start_.value_or(0) > 0) return false;
    if (fit_.order_sure) return allows(split);
    std::set<std::uint64_t> values;
    for (const std::uint64_t id : ids_) values.insert(id & low_bits(split.sequence_bits));
    // Some generators never use the first few values.
    return ids_.size() >= 30 && 2 * values.size() + 8 > *values.rbegin();
  }

  /// Takes the widest sequence that the rows allow. If that is too wide, one of its nodes stands
  /// for several real ones, so reserving it still keeps new IDs apart from the old.
  [[nodiscard]] Split guess() const {
    if (start_.value_or(0) > 0) return {true, shift_ - *start_};
    const int used = static_cast<int>(std::bit_width(ever_set_));
    for (int bits = most_bits(); bits >= fewest_bits(); --bits) {
      // If no ID has a node's bit set, the rows give no upper limit.
      if (bits > std::max({used, (shift_ + 2) / 2, fit_.fewest_sequence_bits})) continue;
      if (allows({false, bits}) && may_count(0, bits) && bits >= std::min(5, shift_ / 2))
        return {false, bits};
    }
    if (start_) {
      return {false,
              std::clamp((shift_ + 2) / 2, fit_.fewest_sequence_bits, fit_.most_sequence_bits)};
    }
    return {true, std::clamp(std::min(shift_ - used, shift_ / 2), fewest_bits(), most_bits())};
  }

  [[nodiscard]] std::size_t count_nodes(Split split) const {
    std::set<std::uint64_t> nodes;
    for (const std::uint64_t id : ids_) {
      nodes.insert((id >> (split.node_low ? 0 : split.sequence_bits)) &
                   low_bits(shift_ - split.sequence_bits));
    }
    return nodes.size();
  }

  /// Counts the IDs whose lowest `bits` are all set, and whose next bit is not.
  [[nodiscard]] std::size_t count_full(int bits) const {
    const auto lowest = [bits](std::uint64_t id) { return id & low_bits(bits + 1); };
    return static_cast<std::size_t>(std::ranges::count(ids_, low_bits(bits), lowest));
  }

  [[nodiscard]] bool varies(int bit) const {
    return (((ever_set_ ^ always_set_) >> bit) & 1U) != 0;
  }
  [[nodiscard]] int fewest_bits() const { return std::max(1, shift_ - widest_node); }
  [[nodiscard]] int most_bits() const { return std::min(widest_sequence, shift_ - 1); }

  std::span<const std::uint64_t> ids_;
  int shift_;
  std::uint64_t ever_set_ = 0;
  std::uint64_t always_set_ = UINT64_MAX;
  std::size_t ticks_ = 0;
  std::optional<int> start_;  ///< The lowest bit of the sequence, if it was seen to count.
  SplitFit fit_;
};

}  // namespace

SplitFit fit_split(std::span<const std::uint64_t> ids, int shift, std::span<const Layout> presets,
                   std::size_t same_epoch) {
  return SplitFinder(ids, shift).fit(presets, same_epoch);
}

}  // namespace oncely::infer
