#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace oncely::os {

using AesKey = std::array<std::uint8_t, 32>;

enum class Aes : std::uint8_t {
  encrypt_block,
  decrypt_block,
  add_keystream,  ///< CTR mode from a zero counter, so a key must be used only once.
};

/// Applies AES-256 in place. Returns false if OpenSSL refuses, or if the process is exiting.
[[nodiscard]] bool apply_aes(Aes operation, const AesKey& key,
                             std::span<std::uint8_t> bytes) noexcept;

}  // namespace oncely::os
