#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace oncely {

/// In lower case.
std::string to_hex(std::span<const std::uint8_t> bytes);
char* write_hex(std::span<const std::uint8_t> bytes, char* out) noexcept;

/// False unless `text` is two hex digits, in either case, for each of `bytes`.
[[nodiscard]] bool read_hex(std::string_view text, std::span<std::uint8_t> bytes) noexcept;

}  // namespace oncely
