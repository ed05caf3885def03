#pragma once

// Frees the nodes whose marks a wrong clock has set far into the future.

#include <optional>
#include <vector>

#include "admin/editor.hpp"

namespace oncely {

/// Returns whether the slot's mark lies over an hour beyond what a right clock can have set.
bool is_far_ahead(const Slot& slot, const Namespace& space, const Floor& floor, WallTime now);

struct Freed {
  Editor::Slots slots;        ///< The slots that were freed, as they are now.
  std::vector<Error> left{};  ///< One for each node whose used ticks are not known.
};

/// Frees `node`, or every such node. The wrong clock's ticks stay barred. If a slot does not show
/// where those begin, the operator must vouch that none lies between now and `used_from`.
Result<Freed> free_nodes(Editor& editor, std::optional<std::uint32_t> node,
                         std::optional<WallTime> used_from);

}  // namespace oncely
