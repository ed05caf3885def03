#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace oncely {

/// Returns nothing if a % lacks its two hex digits, or if the result would hold a zero byte.
std::optional<std::string> percent_decode(std::string_view text);

/// Writes every byte as %XX, except for letters, digits and `/-._`.
std::string percent_encode(std::string_view text);

}  // namespace oncely
