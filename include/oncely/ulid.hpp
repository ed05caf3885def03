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

/// A ULID. Ulid objects sort in the same order as their bytes and their text. `Uuid(ulid.bytes())`
/// is the UUID with the same 128 bits.
///
///     | Unix ms: 48 | random: 80 |
class Ulid {
 public:
  using Bytes = std::array<std::uint8_t, 16>;
  static constexpr std::size_t max_chars = 26;

  constexpr Ulid() noexcept = default;
  constexpr explicit Ulid(const Bytes& bytes) noexcept : bytes_(bytes) {}

  /// Parses Crockford's base 32 in either case, and refuses I, L, O, U and values above 128 bits.
  /// It does not allocate. An error gives the position of the first bad character.
  static Result<Ulid> parse(std::string_view text) noexcept {
    Ulid id;
    if (id.read(text)) [[likely]]
      return id;
    return fault_in(text);
  }

  [[nodiscard]] WallTime time() const noexcept;

  [[nodiscard]] constexpr const Bytes& bytes() const noexcept { return bytes_; }

  /// Writes 26 upper-case characters with no terminator, and returns a pointer past the last one.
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

// Each generator below has the four forms that uuid.hpp describes.

/// Makes a ULID from the current time and 80 random bits. ULIDs of one millisecond have no order.
Result<Ulid> try_ulid() noexcept;
Filled try_fill_ulid(std::span<Ulid> ids) noexcept;
[[nodiscard]] inline Ulid ulid() { return try_ulid().value(); }
inline void fill_ulid(std::span<Ulid> ids) { detail::require_all(try_fill_ulid(ids)); }

/// Makes ULIDs that strictly increase across all threads of the process. Until the clock passes the
/// time of the last ULID, each new one is the last plus 1, and so is easy to guess. It fails with
/// `exhausted` if the 80 bits overflow. The first call after `fork` or `reseed` may sleep until the
/// next millisecond.
Result<Ulid> try_monotonic_ulid() noexcept;
Filled try_fill_monotonic_ulid(std::span<Ulid> ids) noexcept;
[[nodiscard]] inline Ulid monotonic_ulid() { return try_monotonic_ulid().value(); }
inline void fill_monotonic_ulid(std::span<Ulid> ids) {
  detail::require_all(try_fill_monotonic_ulid(ids));
}

/// Makes a ULID for a backfill, from the given time and 80 random bits.
Result<Ulid> try_ulid_at(WallTime time) noexcept;
Filled try_fill_ulid_at(std::span<Ulid> ids, WallTime time) noexcept;
[[nodiscard]] inline Ulid ulid_at(WallTime time) { return try_ulid_at(time).value(); }
inline void fill_ulid_at(std::span<Ulid> ids, WallTime time) {
  detail::require_all(try_fill_ulid_at(ids, time));
}

/// Returns the range of the ULIDs whose time overlaps `[from - slack, to + slack)`.
[[nodiscard]] Range<Ulid> ulid_range(WallTime from, WallTime to,
                                     std::chrono::milliseconds slack = {}) noexcept;

}  // namespace oncely

template <>
struct std::hash<oncely::Ulid> {
  std::size_t operator()(const oncely::Ulid& id) const noexcept {
    return oncely::detail::hash_bytes(id.bytes());
  }
};
