#pragma once

// Converts between big-endian bytes and numbers, and builds UUIDs, ULIDs and KSUIDs from fields.

#include <oncely/range.hpp>
#include <oncely/time.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace oncely::wide {

inline constexpr std::uint64_t ones = ~std::uint64_t{0};

template <typename Word>
Word big_endian(Word word) noexcept {
  if constexpr (std::endian::native == std::endian::big) {
    return word;
  } else if constexpr (sizeof(Word) == 8) {
    return __builtin_bswap64(word);
  } else {
    return __builtin_bswap32(word);
  }
}

template <typename Word = std::uint64_t>
Word load(const std::uint8_t* bytes) noexcept {
  Word word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return big_endian(word);
}

template <typename Word>
void store(std::uint8_t* bytes, Word word) noexcept {
  word = big_endian(word);
  std::memcpy(bytes, &word, sizeof word);
}

using Bytes16 = std::array<std::uint8_t, 16>;
using Bytes20 = std::array<std::uint8_t, 20>;

inline Bytes16 join_halves(std::uint64_t high, std::uint64_t low) noexcept {
  return std::bit_cast<Bytes16>(std::array{big_endian(high), big_endian(low)});
}

/// Describes the field at the start of an ID that counts ticks since an epoch.
struct TimeField {
  std::int64_t epoch_ms;
  std::int64_t tick_ms;
  int bits;

  [[nodiscard]] constexpr WallTime time_of(std::uint64_t tick) const noexcept {
    return WallTime(
        std::chrono::milliseconds(epoch_ms + static_cast<std::int64_t>(tick) * tick_ms));
  }
  [[nodiscard]] constexpr WallTime end() const noexcept {
    return time_of(std::uint64_t{1} << bits);
  }
  [[nodiscard]] constexpr bool holds(WallTime time) const noexcept {
    return time >= time_of(0) && time < end();
  }
  /// `time` must be one that the field `holds`.
  [[nodiscard]] constexpr std::uint64_t tick_at(WallTime time) const noexcept {
    return static_cast<std::uint64_t>((time - time_of(0)).count()) /
           static_cast<std::uint64_t>(tick_ms);
  }

  /// Returns the IDs whose tick overlaps `[from - slack, to + slack)`. `make(tick, filler)` must
  /// build an ID with that tick, and with all its other bits taken from `filler`.
  template <typename Make>
  auto range(WallTime from, WallTime to, std::chrono::milliseconds slack,
             Make make) const noexcept {
    // This bound lies far outside every field, yet keeps the sums below from overflowing.
    constexpr std::chrono::milliseconds far(std::int64_t{1} << 61);
    slack = std::clamp(slack, -far, far);
    from = std::max(std::clamp(from, WallTime(-far), WallTime(far)) - slack, time_of(0));
    to = std::min(std::clamp(to, WallTime(-far), WallTime(far)) + slack, end());
    if (from >= to) return Range(make(0, ones), make(0, 0));
    return Range(make(tick_at(from), 0), make(tick_at(to - std::chrono::milliseconds(1)), ones));
  }
};

inline constexpr TimeField unix_ms_field{0, 1, 48};
inline constexpr TimeField ksuid_field{1'400'000'000'000, 1000, 32};

// These functions use only as many low bits of each argument as the format has room for.

inline Bytes16 uuid_bytes(std::uint64_t version, std::uint64_t top48, std::uint64_t middle12,
                          std::uint64_t low62) noexcept {
  return join_halves(top48 << 16U | version << 12U | (middle12 & 0xfffU),
                     std::uint64_t{2} << 62U | (low62 & ones >> 2U));
}

inline Bytes16 ulid_bytes(std::uint64_t ms, std::uint64_t high16, std::uint64_t low) noexcept {
  return join_halves(ms << 16U | (high16 & 0xffffU), low);
}

inline Bytes20 ksuid_bytes(std::uint64_t second, std::uint64_t high, std::uint64_t low) noexcept {
  Bytes20 bytes{};
  store(bytes.data(), static_cast<std::uint32_t>(second));
  store(bytes.data() + 4, high);
  store(bytes.data() + 12, low);
  return bytes;
}

}  // namespace oncely::wide
