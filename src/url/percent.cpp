#include "url/percent.hpp"

#include <fmt/core.h>

#include <cstdint>

#include "text/hex.hpp"

namespace oncely {

std::optional<std::string> percent_decode(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    auto byte = static_cast<std::uint8_t>(text[i]);
    if (byte == '%') {
      if (!read_hex(text.substr(i + 1, 2), {&byte, 1})) return std::nullopt;
      i += 2;
    }
    if (byte == 0) return std::nullopt;
    plain += static_cast<char>(byte);
  }
  return plain;
}

std::string percent_encode(std::string_view text) {
  constexpr std::string_view plain =
      "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ/-._";
  std::string encoded;
  for (const char c : text) {
    encoded += plain.find(c) != std::string_view::npos
                   ? std::string(1, c)
                   : fmt::format("%{:02X}", static_cast<std::uint8_t>(c));
  }
  return encoded;
}

}  // namespace oncely
