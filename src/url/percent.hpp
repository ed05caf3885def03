#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace oncely {

/// Nothing if a % lacks its two hex digits, or if the result would hold a zero byte.
std::optional<std::string> percent_decode(std::string_view text);

/// Every byte but letters, digits and `/-._` as %XX.
std::string percent_encode(std::string_view text);

}  // namespace oncely
