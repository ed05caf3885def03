#pragma once

// Finds what looks like an ID inside other text, such as a link or a log. It goes by shape alone,
// so the caller must judge each find.

#include <optional>
#include <string_view>

#include "kinds/found_id.hpp"

namespace oncely {

/// A find depends on at most this many bytes before its end, and on two after it.
inline constexpr std::size_t search_reach = 128;

/// Returns the next ID whose last word starts at `at` or later, and moves `at` to that ID's end. A
/// word is a run of ASCII letters and digits, and `at` must not lie inside one. A number needs 12
/// digits or more.
std::optional<FoundId> find_next_id(std::string_view text, std::size_t& at);

}  // namespace oncely
