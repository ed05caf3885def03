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

  constexpr Id() noexcept = default;
  constexpr explicit Id(std::uint64_t value) noexcept : value_(value) {}

  /// Parses text that consists of decimal digits alone. It does not allocate.
  static Result<Id> parse(std::string_view text) noexcept;

  [[nodiscard]] constexpr std::uint64_t value() const noexcept { return value_; }

  /// Returns the value to store in a BIGINT column. An ID that Oncely minted is always positive. An
  /// ID from elsewhere whose top bit is set comes out negative, with the same bits.
  [[nodiscard]] constexpr std::int64_t to_int64() const noexcept {
    return static_cast<std::int64_t>(value_);
  }

  /// Writes up to `max_chars` digits with no terminator, and returns a pointer past the last one.
  char* to_chars(char* out) const noexcept;
  [[nodiscard]] std::string to_string() const;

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
