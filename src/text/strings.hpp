#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "text/hex.hpp"

namespace oncely {

std::string_view trim(std::string_view text) noexcept;
std::string lower(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);

inline bool mentions(std::string_view text, std::string_view words) noexcept {
  return text.find(words) != std::string_view::npos;
}

/// Returns whether `text` can stand in a header or a path as it is.
bool is_visible_ascii(std::string_view text) noexcept;

/// Removes the mark that some editors put at the start of a UTF-8 file.
inline std::string_view without_byte_order_mark(std::string_view text) noexcept {
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

template <typename Strings>
std::string join(const Strings& parts, std::string_view separator) {
  std::string text;
  std::string_view before;
  for (const auto& part : parts) {
    text.append(before).append(part);
    before = separator;
  }
  return text;
}

/// Joins the first ten `parts` with commas, and says how many more there are.
std::string first_ten(std::vector<std::string> parts);

/// Returns nothing unless `text` is decimal digits that make a number in `[least, most]`.
std::optional<std::uint64_t> parse_number(std::string_view text, std::uint64_t least,
                                          std::uint64_t most) noexcept;

/// Writes 1234567 as "1,234,567".
std::string grouped(std::uint64_t number);

/// Makes untrusted text safe for a terminal or a log. Control characters are escaped, and the text
/// is cut after `limit` bytes.
std::string printable(std::string_view text, std::size_t limit = 300);

/// Applies `printable` with a limit of 100 bytes, and puts the result in double quotes.
std::string in_quotes(std::string_view text);

}  // namespace oncely
