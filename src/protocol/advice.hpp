#pragma once

// Several messages advise these steps. Each step repeats IDs unless its condition is kept, so the
// step and the condition are worded together, and only here.

#include <string_view>

namespace oncely::advice {

/// For a layout that has ended, or will soon.
inline constexpr std::string_view next_layout =
    "another layout can repeat this one's IDs, so give its IDs a column of their own";

/// For a namespace whose records are gone for good. Its holders may still be minting.
inline constexpr std::string_view init_after_loss =
    "run `oncely registry init` with the old settings and --with-floor, which waits out the old "
    "lease plus max-drift. Before any generator starts, repeat every reservation, and give each "
    "counter a --start above its old tickets. If the namespace had moved away, use its new "
    "registry instead";

/// For a table or a path that is missing, which the back end cannot tell from a loss.
inline constexpr std::string_view missing_store =
    "during a restore, wait until it has ended, and otherwise see `oncely doctor`";

}  // namespace oncely::advice
