#pragma once

// Helpers that Uuid, Ulid and Ksuid share. They are not part of the public interface.

#include <oncely/id.hpp>
#include <oncely/result.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>

namespace oncely::detail {

template <std::size_t Size>
std::size_t hash_bytes(const std::array<std::uint8_t, Size>& bytes) noexcept {
  std::array<std::uint64_t, (Size + 7) / 8> words{};
  std::memcpy(words.data(), bytes.data(), Size);
  std::uint64_t hash = 0;
  for (const std::uint64_t word : words) hash = mix(hash ^ word);
  return hash;
}

template <typename T>
std::string text_of(const T& id) {
  std::string text(T::max_chars, '\0');
  id.to_chars(text.data());
  return text;
}

inline void require_all(const Filled& filled) {
  if (filled.error) filled.error->raise();
}

}  // namespace oncely::detail
