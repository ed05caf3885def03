#pragma once

// Reads a text that is one ID and nothing else, in any spelling that a database or a program gives
// it. `audit` reads a cell in this way.

#include <optional>
#include <string>
#include <string_view>

#include "kinds/found_id.hpp"

namespace oncely {

/// Reads one word: an ID as its format writes it, in marked hex, or in base 32. It is fast even
/// when it fails.
std::optional<FoundId> read_word_as_id(std::string_view word);

/// Reads what `read_word_as_id` does, and also a negative number, hex, base64 and an ID after a
/// prefix. Digits alone are decimal, unless `numbers` names another text of their length. The error
/// is that of the format which the text resembles.
Result<FoundId> read_id(std::string_view text, NumberText numbers = NumberText::decimal);

/// Fails if an ID is not written as its column's IDs are. The first ID to show a text sets
/// `column`. Otherwise, equal rows could be read as different IDs.
Result<void> keep_to_one_text(std::optional<NumberText>& column, const FoundId& found);

/// Returns a warning if `text` was taken for decimal but is padded as base 32 or hex would be.
std::string zero_padding_warning(std::string_view text);

/// If `text` is decimal digits that are also a whole ID in base 32 or hex, returns which.
std::optional<NumberText> other_number_text(std::string_view text);

/// Decodes either alphabet of base64, with or without padding. It refuses text that no encoder
/// writes.
std::optional<std::string> decode_base64(std::string_view text);

}  // namespace oncely
