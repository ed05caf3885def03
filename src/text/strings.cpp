#include "text/strings.hpp"

#include <algorithm>
#include <charconv>

namespace oncely {

std::string_view trim(std::string_view text) noexcept {
  const auto blank = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
  while (!text.empty() && blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && blank(text.back())) text.remove_suffix(1);
  return text;
}

bool is_visible_ascii(std::string_view text) noexcept {
  return std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; });
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (;;) {
    const std::size_t cut = text.find(separator);
    parts.push_back(text.substr(0, cut));
    if (cut == std::string_view::npos) return parts;
    text.remove_prefix(cut + 1);
  }
}

std::string first_ten(std::vector<std::string> parts) {
  constexpr std::size_t most = 10;
  if (const std::size_t count = parts.size(); count > most) {
    parts.resize(most);
    parts.push_back("and " + std::to_string(count - most) + " more");
  }
  return join(parts, ", ");
}

std::optional<std::uint64_t> parse_number(std::string_view text, std::uint64_t least,
                                          std::uint64_t most) noexcept {
  std::uint64_t value = 0;
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), value);
  const bool whole = status == std::errc() && end == text.data() + text.size();
  if (!whole || value < least || value > most) return std::nullopt;
  return value;
}

std::string grouped(std::uint64_t number) {
  std::string text = std::to_string(number);
  for (std::size_t at = text.size(); at > 3; at -= 3) text.insert(at - 3, 1, ',');
  return text;
}

std::string printable(std::string_view text, std::size_t limit) {
  const auto byte_at = [text](std::size_t i) -> std::uint8_t {
    return i < text.size() ? static_cast<std::uint8_t>(text[i]) : 0;
  };
  const auto continues = [&](std::size_t i) { return (byte_at(i) & 0xC0U) == 0x80; };
  std::string result;
  std::size_t i = 0;
  while (i < std::min(text.size(), limit)) {
    const std::uint8_t lead = byte_at(i);
    std::size_t length = 1;
    for (const unsigned threshold : {0xC0U, 0xE0U, 0xF0U}) length += lead >= threshold ? 1 : 0;
    // U+0080 to U+009F are control characters too, and some terminals obey them.
    bool plain = (lead >= 0x20 && lead < 0x7F) || (lead == 0xC2 && byte_at(i + 1) >= 0xA0) ||
                 (lead > 0xC2 && lead <= 0xF4);
    for (std::size_t k = 1; k < length; ++k) plain = plain && continues(i + k);
    if (plain) {
      result += text.substr(i, length);
      i += length;
    } else {
      result.append("\\x").append(to_hex({&lead, 1}));
      ++i;
    }
  }
  if (i < text.size()) result += "...";
  return result;
}

std::string in_quotes(std::string_view text) { return '"' + printable(text, 100) + '"'; }

}  // namespace oncely
