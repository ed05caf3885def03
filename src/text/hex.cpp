#include "text/hex.hpp"

#include "text/alphabet.hpp"

namespace oncely {

char* write_hex(std::span<const std::uint8_t> bytes, char* out) noexcept {
  for (const unsigned byte : bytes) {
    *out++ = base16.digit(byte >> 4U);
    *out++ = base16.digit(byte & 15U);
  }
  return out;
}

std::string to_hex(std::span<const std::uint8_t> bytes) {
  std::string text(2 * bytes.size(), '\0');
  write_hex(bytes, text.data());
  return text;
}

bool read_hex(std::string_view text, std::span<std::uint8_t> bytes) noexcept {
  if (text.size() != 2 * bytes.size()) return false;
  unsigned seen = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const unsigned high = base16.value(text[2 * i]);
    const unsigned low = base16.value(text[2 * i + 1]);
    seen |= high | low;
    bytes[i] = static_cast<std::uint8_t>(high << 4U | low);
  }
  return (seen & Alphabet::foreign) == 0;
}

}  // namespace oncely
