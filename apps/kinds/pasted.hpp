#pragma once

// Reads the IDs in a text that a person has pasted.

#include <oncely/layout.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kinds/found_id.hpp"

namespace oncely {

/// What a reader knows beside the text.
struct ReadingContext {
  Layout layout;
  WallTime now;
  std::optional<NumberText> numbers{};  ///< How 64-bit IDs are written, if the user has said so.
};

/// Removes the quotes and the punctuation around a text, and the invisible characters in it.
std::string cleaned(std::string_view text);

/// Returns the ID that a `cleaned` text is, or else the different IDs that it holds, in order. It
/// fails if there is none, if there are over 20, or if the text has over 4,096 bytes.
Result<std::vector<FoundId>> read_pasted(std::string_view text, const ReadingContext& context);

/// Returns another ID that the whole `text` may mean in place of `found`, if its date is likely.
std::optional<FoundId> second_reading(std::string_view text, const FoundId& found,
                                      const ReadingContext& context);

}  // namespace oncely
