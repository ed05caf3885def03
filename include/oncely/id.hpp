#pragma once

#include <oncely/result.hpp>

#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <string>
#include <string_view>

namespace oncely {

/// A 64-bit Snowflake ID. Its Layout gives the bits their meaning.
class Id {
 public:
  static constexpr std::size_t max_chars = 20;
  static constexpr std::size_t base32_chars = 13;

  constexpr Id() noexcept = default;
  constexpr explicit Id(std::uint64_t value) noexcept : value_(value) {}

  /// Parses text that consists of decimal digits alone. It does not allocate.
  static Result<Id> parse(std::string_view text) noexcept;

  /// Parses what `to_base32` writes, in either case. Like TSID, it reads O as 0, and I and L as 1.
  static Result<Id> parse_base32(std::string_view text) noexcept;

  [[nodiscard]] constexpr std::uint64_t value() const noexcept { return value_; }

  /// Returns the value to store in a BIGINT column. An ID that Oncely minted is always positive. An
  /// ID from elsewhere whose top bit is set comes out negative, with the same bits.
  [[nodiscard]] constexpr std::int64_t to_int64() const noexcept {
    return static_cast<std::int64_t>(value_);
  }

  /// Writes up to `max_chars` digits with no terminator, and returns a pointer past the last one.
  char* to_chars(char* out) const noexcept;
  [[nodiscard]] std::string to_string() const;

  /// Writes 13 characters of Crockford's base 32 in upper case, which is the text of a TSID. Unlike
  /// decimal text, it sorts as the IDs do. The first form writes no terminator, and returns a
  /// pointer past the last character.
  char* to_base32(char* out) const noexcept;
  [[nodiscard]] std::string to_base32() const;

  friend constexpr auto operator<=>(Id, Id) noexcept = default;

 private:
  std::uint64_t value_ = 0;
};

std::ostream& operator<<(std::ostream& out, Id id);
std::istream& operator>>(std::istream& in, Id& id);

/// Maps an ID to a number in `[0, n)`, spreading IDs evenly. `id % n` does not do that, because a
/// generator that mints one ID a tick leaves the low bits all zero. The result is SplitMix64's
/// finaliser of the ID, modulo `n`, and will never change. Throws InputError if `n` is 0.
[[nodiscard]] std::uint64_t partition(Id id, std::uint64_t n);

namespace detail {
constexpr std::uint64_t mix(std::uint64_t x) noexcept {
  x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9U;
  x = (x ^ (x >> 27U)) * 0x94d049bb133111ebU;
  return x ^ (x >> 31U);
}
}  // namespace detail

}  // namespace oncely

template <>
struct std::hash<oncely::Id> {
  std::size_t operator()(oncely::Id id) const noexcept { return oncely::detail::mix(id.value()); }
};
