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
      if (!presets[i].mintable() || !allows(split)) continue;
      // Among many nodes, one is odd. So many that are all even speak for a wider sequence.
      if (i >= same_epoch && split != widest && count_nodes(split) > 3) continue;
      fit_.split = split;
      if (i < same_epoch && !split.node_low && varies(split.sequence_bits))
        fit_ = {split, true, split.sequence_bits, split.sequence_bits};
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

  void find_sequence() {
    fit_.fewest_sequence_bits = fewest_bits();
    fit_.most_sequence_bits = most_bits();
    std::vector<Steps> starts;
    double best = 0;
    for (int bit = 0; bit < shift_; ++bit) {
      starts.push_back(steps(bit, bit));
      if (starts.back().followed >= 3) best = std::max(best, starts.back().share());
    }
    // Two nodes also mint in one tick now and then.
    if (best < 0.3) return;
    const auto first = std::ranges::find_if(starts, [best](const Steps& own) {
      return own.followed >= 3 && own.share() >= 0.98 * best;
    });
    const int start = static_cast<int>(first - starts.begin());
    if (start > widest_node || (start > 0 && shift_ - start > widest_sequence)) return;
    start_ = start;
    if (!first->complete()) return;

    int reached = start + 1;
    int stopped = start + 1;
    bool always_full = false;
    for (; stopped < shift_; ++stopped) {
      const Steps carries = steps(start, stopped);
      if (carries.ids >= 3 && carries.share() < 0.5) break;
      if (carries.ids < 3 || carries.share() < 0.9) continue;
      reached = stopped + 1;
      always_full = carries.ids >= ticks_ / 2;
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
      // If every tick is full, a carry into the next node looks like one within the sequence.
      fit_ = {{},
              true,
              std::max(always_full ? 1 : reached, fewest_bits()),
              std::min(stopped, most_bits())};
    }
  }

  /// Whether the rows could come from this split.
  [[nodiscard]] bool allows(Split split) const {
    const int start = split.node_low ? shift_ - split.sequence_bits : 0;
    if (start_ && start != *start_) return false;
    if (fit_.order_sure) {
      return split.sequence_bits >= fit_.fewest_sequence_bits &&
             split.sequence_bits <= fit_.most_sequence_bits;
    }
    // A counter sets no bit in every ID, and none without having set those below it.
    const std::uint64_t mask = low_bits(split.sequence_bits);
    const std::uint64_t used = (ever_set_ >> start) & mask;
    if (((always_set_ >> start) & mask) != 0 || !std::has_single_bit(used + 1)) return false;
    if (used == 0 || used >= 31 || start_) return true;
    // A counter that stays low is at 0 more often than at 1.
    const auto value = [&](std::uint64_t id) { return (id >> start) & mask; };
    return 2 * std::ranges::count(ids_, 0U, value) > 3 * std::ranges::count(ids_, 1U, value);
  }

  /// Takes the widest sequence that the rows allow. If that is too wide, one of its nodes stands
  /// for several real ones, so reserving it still keeps new IDs apart from the old.
  [[nodiscard]] Split guess() const {
    if (start_.value_or(0) > 0) return {true, shift_ - *start_};
    const int used = static_cast<int>(std::bit_width(ever_set_));
    for (int bits = most_bits(); bits >= fewest_bits(); --bits) {
      // If no ID has a node's bit set, the rows give no upper limit.
      if (bits > std::max({used, (shift_ + 2) / 2, fit_.fewest_sequence_bits})) continue;
      if (allows({false, bits}) && (start_ || bits >= std::min(5, shift_ / 2)))
        return {false, bits};
    }
    if (start_) return {false, fit_.fewest_sequence_bits};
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
