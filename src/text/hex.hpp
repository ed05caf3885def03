#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace oncely {

/// Both functions write lower-case digits.
std::string to_hex(std::span<const std::uint8_t> bytes);
char* write_hex(std::span<const std::uint8_t> bytes, char* out) noexcept;

/// Returns false unless `text` has two hex digits, in upper or lower case, for each of `bytes`.
[[nodiscard]] bool read_hex(std::string_view text, std::span<std::uint8_t> bytes) noexcept;

}  // namespace oncely
