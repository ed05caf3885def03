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

/// A KSUID. Ksuid objects sort in the same order as their bytes, and as their text if that is
/// compared byte by byte.
///
///     | seconds since Unix time 1400000000: 32 | random: 128 |
class Ksuid {
 public:
  using Bytes = std::array<std::uint8_t, 20>;
  static constexpr std::size_t max_chars = 27;

  constexpr Ksuid() noexcept = default;
  constexpr explicit Ksuid(const Bytes& bytes) noexcept : bytes_(bytes) {}

  /// Parses base 62, in which case matters, and refuses values above 160 bits. It does not
  /// allocate. An error gives the position of the first bad character.
  static Result<Ksuid> parse(std::string_view text) noexcept {
    Ksuid id;
    if (id.read(text)) [[likely]]
      return id;
    return fault_in(text);
  }

  /// Returns the time in the ID, which is always a whole second.
  [[nodiscard]] WallTime time() const noexcept;

  [[nodiscard]] constexpr const Bytes& bytes() const noexcept { return bytes_; }

  /// Writes 27 characters with no terminator, and returns a pointer past the last one.
  char* to_chars(char* out) const noexcept;
  [[nodiscard]] std::string to_string() const { return detail::text_of(*this); }

  friend constexpr auto operator<=>(const Ksuid&, const Ksuid&) noexcept = default;

 private:
  bool read(std::string_view text) noexcept;
  static Error fault_in(std::string_view text) noexcept;

  Bytes bytes_{};
};

std::ostream& operator<<(std::ostream& out, const Ksuid& id);
std::istream& operator>>(std::istream& in, Ksuid& id);

// Each generator below has the four forms that uuid.hpp describes.

/// Makes a KSUID from the current second and 128 random bits. KSUIDs of one second have no order.
Result<Ksuid> try_ksuid() noexcept;
Filled try_fill_ksuid(std::span<Ksuid> ids) noexcept;
[[nodiscard]] inline Ksuid ksuid() { return try_ksuid().value(); }
inline void fill_ksuid(std::span<Ksuid> ids) { detail::require_all(try_fill_ksuid(ids)); }

/// Makes a KSUID for a backfill, from 128 random bits and a time between May 2014 and June 2150.
Result<Ksuid> try_ksuid_at(WallTime time) noexcept;
Filled try_fill_ksuid_at(std::span<Ksuid> ids, WallTime time) noexcept;
[[nodiscard]] inline Ksuid ksuid_at(WallTime time) { return try_ksuid_at(time).value(); }
inline void fill_ksuid_at(std::span<Ksuid> ids, WallTime time) {
  detail::require_all(try_fill_ksuid_at(ids, time));
}

/// Returns the range of the KSUIDs whose time overlaps `[from - slack, to + slack)`.
[[nodiscard]] Range<Ksuid> ksuid_range(WallTime from, WallTime to,
                                       std::chrono::milliseconds slack = {}) noexcept;

}  // namespace oncely

template <>
struct std::hash<oncely::Ksuid> {
  std::size_t operator()(const oncely::Ksuid& id) const noexcept {
    return oncely::detail::hash_bytes(id.bytes());
  }
};
