#pragma once

#include <oncely/bytes.hpp>
#include <oncely/range.hpp>
#include <oncely/reseed.hpp>
#include <oncely/time.hpp>

#include <atomic>
#include <compare>
#include <iosfwd>
#include <optional>
#include <span>
#include <string_view>

namespace oncely {

/// A UUID of any version and variant (RFC 9562). Objects, bytes and text sort alike. Version 7:
///
///     | Unix ms: 48 | version: 4 | counter: 12 | variant: 2 | counter: 8 | random: 54 |
class Uuid {
 public:
  using Bytes = std::array<std::uint8_t, 16>;
  static constexpr std::size_t max_chars = 36;

  constexpr Uuid() noexcept = default;
  constexpr explicit Uuid(const Bytes& bytes) noexcept : bytes_(bytes) {}

  /// Reads either case, with all four dashes or none, bare, in braces or after `urn:uuid:`.
  /// Allocates nothing. An error has the position of the first bad character.
  static Result<Uuid> parse(std::string_view text) noexcept {
    Uuid id;
    if (text.size() == max_chars ? read.load(std::memory_order_relaxed)(&text.front(), id.bytes_)
                                 : id.read_other_forms(text)) [[likely]] {
      return id;
    }
    return fault_in(text);
  }

  [[nodiscard]] static constexpr Uuid nil() noexcept { return {}; }
  [[nodiscard]] static constexpr Uuid max() noexcept {
    Uuid id;
    id.bytes_.fill(0xff);
    return id;
  }

  enum class Variant : int { ncs = 0, rfc = 1, microsoft = 2, future = 3 };
  [[nodiscard]] Variant variant() const noexcept;
  /// 0 to 15. Only the RFC's variant has a version, so nil and max have none.
  [[nodiscard]] std::optional<int> version() const noexcept;
  /// For versions 1, 6 and 7, rounded down.
  [[nodiscard]] std::optional<WallTime> time() const noexcept;

  [[nodiscard]] constexpr const Bytes& bytes() const noexcept { return bytes_; }

  /// Writes 36 characters in lower case with no terminator, and returns their end.
  char* to_chars(char* out) const noexcept {
    return write.load(std::memory_order_relaxed)(bytes_, out);
  }
  [[nodiscard]] std::string to_string() const { return detail::text_of(*this); }

  friend constexpr auto operator<=>(const Uuid&, const Uuid&) noexcept = default;

 private:
  /// The best code for this CPU. Pointers, because one more jump is a large share of the cost.
  static std::atomic<char* (*)(const Bytes&, char*) noexcept> write;
  static std::atomic<bool (*)(const char*, Bytes&) noexcept> read;

  bool read_other_forms(std::string_view text) noexcept;
  static Error fault_in(std::string_view text) noexcept;

  Bytes bytes_{};
};

std::ostream& operator<<(std::ostream& out, const Uuid& id);
std::istream& operator>>(std::istream& in, Uuid& id);

// Every generator may be called from any thread, and in a forked child. Each has four forms: one ID
// or a batch, returning its error or throwing it. If a `fill_` throws, use none of the batch.

/// 122 bits from a cryptographic source.
Result<Uuid> try_uuid4() noexcept;
Filled try_fill_uuid4(std::span<Uuid> ids) noexcept;
[[nodiscard]] inline Uuid uuid4() { return try_uuid4().value(); }
inline void fill_uuid4(std::span<Uuid> ids) { detail::require_all(try_fill_uuid4(ids)); }

/// Strictly increasing across all threads of the process. After a backward clock step the time
/// stands still until the clock catches up. It sleeps out the millisecond, rather than run ahead of
/// the clock, after 524,288 or more IDs in it and at the first call after `fork` or `reseed`.
Result<Uuid> try_uuid7() noexcept;
Filled try_fill_uuid7(std::span<Uuid> ids) noexcept;
[[nodiscard]] inline Uuid uuid7() { return try_uuid7().value(); }
inline void fill_uuid7(std::span<Uuid> ids) { detail::require_all(try_fill_uuid7(ids)); }

/// Version 7 as PostgreSQL 18 makes it: 12 bits of the millisecond's fraction, then 62 random bits.
/// Strictly increasing among themselves, and so paced to 4,096 a millisecond.
Result<Uuid> try_uuid7_precise() noexcept;
Filled try_fill_uuid7_precise(std::span<Uuid> ids) noexcept;
[[nodiscard]] inline Uuid uuid7_precise() { return try_uuid7_precise().value(); }
inline void fill_uuid7_precise(std::span<Uuid> ids) {
  detail::require_all(try_fill_uuid7_precise(ids));
}

/// For backfills: this time and 74 random bits, in no order within the millisecond.
Result<Uuid> try_uuid7_at(WallTime time) noexcept;
Filled try_fill_uuid7_at(std::span<Uuid> ids, WallTime time) noexcept;
[[nodiscard]] inline Uuid uuid7_at(WallTime time) { return try_uuid7_at(time).value(); }
inline void fill_uuid7_at(std::span<Uuid> ids, WallTime time) {
  detail::require_all(try_fill_uuid7_at(ids, time));
}

/// Every version 7 UUID whose time overlaps `[from - slack, to + slack)`.
[[nodiscard]] Range<Uuid> uuid7_range(WallTime from, WallTime to,
                                      std::chrono::milliseconds slack = {}) noexcept;

}  // namespace oncely

template <>
struct std::hash<oncely::Uuid> {
  std::size_t operator()(const oncely::Uuid& id) const noexcept {
    return oncely::detail::hash_bytes(id.bytes());
  }
};
