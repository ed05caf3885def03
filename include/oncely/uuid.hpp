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

/// A UUID of any version and variant (RFC 9562). Uuid objects sort in the same order as their bytes
/// and their text. `uuid7` fills the bits like this:
///
///     | Unix ms: 48 | version: 4 | counter: 12 | variant: 2 | counter: 8 | random: 54 |
class Uuid {
 public:
  using Bytes = std::array<std::uint8_t, 16>;
  static constexpr std::size_t max_chars = 36;

  constexpr Uuid() noexcept = default;
  constexpr explicit Uuid(const Bytes& bytes) noexcept : bytes_(bytes) {}

  /// Parses a UUID in either case, with all four dashes or none. It may stand alone, in braces or
  /// after `urn:uuid:`. Parsing does not allocate. An error gives the position of the first bad
  /// character.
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
  /// Returns the version, from 0 to 15. Only the RFC's variant has one, so `nil` and `max` do not.
  [[nodiscard]] std::optional<int> version() const noexcept;
  /// Returns the time in a UUID of version 1, 6 or 7, rounded down to a millisecond.
  [[nodiscard]] std::optional<WallTime> time() const noexcept;

  [[nodiscard]] constexpr const Bytes& bytes() const noexcept { return bytes_; }

  /// Writes 36 lower-case characters with no terminator, and returns a pointer past the last one.
  char* to_chars(char* out) const noexcept {
    return write.load(std::memory_order_relaxed)(bytes_, out);
  }
  [[nodiscard]] std::string to_string() const { return detail::text_of(*this); }

  friend constexpr auto operator<=>(const Uuid&, const Uuid&) noexcept = default;

 private:
  /// These point to the fastest code for this CPU. They are called directly, because a function
  /// around them would add a jump, which is a large share of the cost.
  static std::atomic<char* (*)(const Bytes&, char*) noexcept> write;
  static std::atomic<bool (*)(const char*, Bytes&) noexcept> read;

  bool read_other_forms(std::string_view text) noexcept;
  static Error fault_in(std::string_view text) noexcept;

  Bytes bytes_{};
};

std::ostream& operator<<(std::ostream& out, const Uuid& id);
std::istream& operator>>(std::istream& in, Uuid& id);

/// Writes each UUID as `to_chars` does, and `terminator` after each. `out` must have room for 37
/// characters a UUID. It returns a pointer past the last terminator.
char* format_uuids(std::span<const Uuid> ids, char* out, char terminator = '\n') noexcept;

/// Parses each text as `Uuid::parse` does, into the same place of `ids`, which must be at least as
/// long. It stops at the first bad text, whose index is then the result's `count`.
Filled parse_uuids(std::span<const std::string_view> texts, std::span<Uuid> ids) noexcept;

// Every generator may be called from any thread, and in a forked child. Each has four forms.
// `uuid4` makes one ID and `fill_uuid4` makes a batch, and both throw their error. `try_uuid4` and
// `try_fill_uuid4` return the error instead. If a `fill_` call throws, use none of the batch.

/// Makes a UUID of version 4, with 122 bits from a cryptographic source.
Result<Uuid> try_uuid4() noexcept;
Filled try_fill_uuid4(std::span<Uuid> ids) noexcept;
[[nodiscard]] inline Uuid uuid4() { return try_uuid4().value(); }
inline void fill_uuid4(std::span<Uuid> ids) { detail::require_all(try_fill_uuid4(ids)); }

/// Makes UUIDs of version 7 that strictly increase across all threads of the process. After the
/// clock steps back, the time in them stands still until the clock catches up. They never run ahead
/// of the clock to make room: a call sleeps until the next millisecond once 524,288 or more were
/// made in this one, and so does the first call after `fork` or `reseed`.
Result<Uuid> try_uuid7() noexcept;
Filled try_fill_uuid7(std::span<Uuid> ids) noexcept;
[[nodiscard]] inline Uuid uuid7() { return try_uuid7().value(); }
inline void fill_uuid7(std::span<Uuid> ids) { detail::require_all(try_fill_uuid7(ids)); }

/// Makes UUIDs of version 7 as PostgreSQL 18 does, with 12 bits for the fraction of the millisecond
/// and then 62 random bits. They strictly increase among themselves, which limits them to 4,096 a
/// millisecond.
Result<Uuid> try_uuid7_precise() noexcept;
Filled try_fill_uuid7_precise(std::span<Uuid> ids) noexcept;
[[nodiscard]] inline Uuid uuid7_precise() { return try_uuid7_precise().value(); }
inline void fill_uuid7_precise(std::span<Uuid> ids) {
  detail::require_all(try_fill_uuid7_precise(ids));
}

/// Makes a UUID of version 7 for a backfill, from the given time and 74 random bits. Such UUIDs
/// have no order within a millisecond.
Result<Uuid> try_uuid7_at(WallTime time) noexcept;
Filled try_fill_uuid7_at(std::span<Uuid> ids, WallTime time) noexcept;
[[nodiscard]] inline Uuid uuid7_at(WallTime time) { return try_uuid7_at(time).value(); }
inline void fill_uuid7_at(std::span<Uuid> ids, WallTime time) {
  detail::require_all(try_fill_uuid7_at(ids, time));
}

/// Returns the range of the version 7 UUIDs whose time overlaps `[from - slack, to + slack)`.
[[nodiscard]] Range<Uuid> uuid7_range(WallTime from, WallTime to,
                                      std::chrono::milliseconds slack = {}) noexcept;

}  // namespace oncely

template <>
struct std::hash<oncely::Uuid> {
  std::size_t operator()(const oncely::Uuid& id) const noexcept {
    return oncely::detail::hash_bytes(id.bytes());
  }
};
