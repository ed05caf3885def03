#pragma once

// The last step: how the bits below the time divide into node and sequence. A sequence counts up
// from 0 in each tick, so in a whole table an ID whose sequence is above 0 follows the ID whose
// sequence is one less. Nothing like that holds for a node.

#include <cstdint>
#include <span>

#include <oncely/layout.hpp>

namespace oncely::infer {

struct Split {
  bool node_low = false;  ///< The node lies below the sequence.
  int sequence_bits = 0;

  static Split of(const Layout& layout) {
    return {layout.sequence_shift() > 0, layout.sequence_bits()};
  }

  friend bool operator==(const Split&, const Split&) = default;
};

struct SplitFit {
  Split split;              ///< The best guess.
  bool order_sure = false;  ///< If this is false, the range below says nothing.
  int fewest_sequence_bits = 0;
  int most_sequence_bits = 0;

  [[nodiscard]] bool sure() const {
    return order_sure && fewest_sequence_bits == most_sequence_bits;
  }
};

/// `ids` are distinct and in rising order, and hold all IDs of the ticks that they touch. `presets`
/// are those with the IDs' tick and shift. The first `same_epoch` of them have their epoch too.
SplitFit fit_split(std::span<const std::uint64_t> ids, int shift, std::span<const Layout> presets,
                   std::size_t same_epoch);

}  // namespace oncely::infer
