#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace oncely::os {

using Hash = std::array<std::uint8_t, 32>;

/// Returns the HMAC-SHA256 of `bytes`, or nothing if OpenSSL refuses.
std::optional<Hash> keyed_hash(std::string_view key, std::span<const std::byte> bytes);

}  // namespace oncely::os
