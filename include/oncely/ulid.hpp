#pragma once

#include <oncely/bytes.hpp>
#include <oncely/range.hpp>
#include <oncely/reseed.hpp>
#include <oncely/time.hpp>

#include <compare>
#include <iosfwd>
#include <span>
#include <string_view>

namespace oncely {

/// A ULID. Objects, bytes and text sort alike. `Uuid(ulid.bytes())` has the same 128 bits.
///
///     | Unix ms: 48 | random: 80 |
class Ulid {
 public:
  using Bytes = std::array<std::uint8_t, 16>;
  static constexpr std::size_t max_chars = 26;

  constexpr Ulid() noexcept = default;
  constexpr explicit Ulid(const Bytes& bytes) noexcept : bytes_(bytes) {}

  /// Reads Crockford's base 32 in either case, and refuses I, L, O, U and values above 128 bits.
  /// Allocates nothing. An error has the position of the first bad character.
  static Result<Ulid> parse(std::string_view text) noexcept {
    Ulid id;
    if (id.read(text)) [[likely]]
      return id;
    return fault_in(text);
  }

  [[nodiscard]] WallTime time() const noexcept;

  [[nodiscard]] constexpr const Bytes& bytes() const noexcept { return bytes_; }

  /// Writes 26 characters in upper case with no terminator, and returns their end.
  char* to_chars(char* out) const noexcept;
  [[nodiscard]] std::string to_string() const { return detail::text_of(*this); }

  friend constexpr auto operator<=>(const Ulid&, const Ulid&) noexcept = default;

 private:
  bool read(std::string_view text) noexcept;
  static Error fault_in(std::string_view text) noexcept;

  Bytes bytes_{};
};

std::ostream& operator<<(std::ostream& out, const Ulid& id);
std::istream& operator>>(std::istream& in, Ulid& id);

// The generators have the same four forms as those of uuid.hpp.

/// The clock's time and 80 random bits, in no order within a millisecond.
Result<Ulid> try_ulid() noexcept;
Filled try_fill_ulid(std::span<Ulid> ids) noexcept;
[[nodiscard]] inline Ulid ulid() { return try_ulid().value(); }
inline void fill_ulid(std::span<Ulid> ids) { detail::require_all(try_fill_ulid(ids)); }

/// Strictly increasing across all threads of the process: until the clock passes the last ID's
/// time, each is the last plus 1, and so easy to guess. Fails with `exhausted` if the 80 bits
/// overflow. The first call after `fork` or `reseed` may sleep out the millisecond.
Result<Ulid> try_monotonic_ulid() noexcept;
Filled try_fill_monotonic_ulid(std::span<Ulid> ids) noexcept;
[[nodiscard]] inline Ulid monotonic_ulid() { return try_monotonic_ulid().value(); }
inline void fill_monotonic_ulid(std::span<Ulid> ids) {
  detail::require_all(try_fill_monotonic_ulid(ids));
}

/// For backfills: this time and 80 random bits.
Result<Ulid> try_ulid_at(WallTime time) noexcept;
Filled try_fill_ulid_at(std::span<Ulid> ids, WallTime time) noexcept;
[[nodiscard]] inline Ulid ulid_at(WallTime time) { return try_ulid_at(time).value(); }
inline void fill_ulid_at(std::span<Ulid> ids, WallTime time) {
  detail::require_all(try_fill_ulid_at(ids, time));
}

/// Every ULID whose time overlaps `[from - slack, to + slack)`.
[[nodiscard]] Range<Ulid> ulid_range(WallTime from, WallTime to,
                                     std::chrono::milliseconds slack = {}) noexcept;

}  // namespace oncely

template <>
struct std::hash<oncely::Ulid> {
  std::size_t operator()(const oncely::Ulid& id) const noexcept {
    return oncely::detail::hash_bytes(id.bytes());
  }
};
