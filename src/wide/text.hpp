#pragma once

// Writes and reads the canonical text forms. Each `read_` function must be given text of exactly
// the right length, and says only whether it is valid. Slower code then locates the fault.

#include <oncely/error.hpp>
#include <oncely/uuid.hpp>

#include <span>
#include <string_view>

#include "text/alphabet.hpp"
#include "wide/bits.hpp"

namespace oncely::wide {

namespace plain {
char* write_uuid(const Bytes16& bytes, char* out) noexcept;
bool read_uuid(const char* text, Bytes16& bytes) noexcept;
char* write_ulid(const Bytes16& bytes, char* out) noexcept;
bool read_ulid(const char* text, Bytes16& bytes) noexcept;
}  // namespace plain

#if defined(__x86_64__) || defined(__aarch64__)
/// These are AVX2 or NEON versions of the functions in `plain`. Call them only if `available()` is
/// true.
namespace vector {
#if defined(__x86_64__)
inline bool available() noexcept { return __builtin_cpu_supports("avx2"); }
#else
constexpr bool available() noexcept { return true; }  // Every aarch64 system has NEON.
#endif
char* write_uuid(const Bytes16& bytes, char* out) noexcept;
bool read_uuid(const char* text, Bytes16& bytes) noexcept;
char* write_ulid(const Bytes16& bytes, char* out) noexcept;
bool read_ulid(const char* text, Bytes16& bytes) noexcept;
}  // namespace vector
#else
namespace vector {
constexpr bool available() noexcept { return false; }
using namespace plain;
}  // namespace vector
#endif

/// Each of these handles the front of a batch, and returns how many UUIDs that was. The first
/// leaves an odd last UUID. The second stops at any text that is not a UUID of 36 characters. Only
/// AVX2 has such loops, which keep their constants in registers.
namespace vector {
#if defined(__x86_64__)
std::size_t write_uuids(std::span<const Uuid> ids, char* out, char terminator) noexcept;
std::size_t read_uuids(std::span<const std::string_view> texts, Uuid* ids) noexcept;
#else
constexpr std::size_t write_uuids(const auto&... /*unused*/) noexcept { return 0; }
constexpr std::size_t read_uuids(const auto&... /*unused*/) noexcept { return 0; }
#endif
}  // namespace vector

/// The text has 27 digits. Reading fails if the number needs more than 160 bits.
char* write_base62(const Bytes20& bytes, char* out) noexcept;
bool read_base62(const char* text, Bytes20& bytes) noexcept;

inline Error bad_text(const char* why, std::size_t position) noexcept {
  return Error::fixed(ErrorCode::invalid_id, why).with_position(position);
}

/// Describes a text form with a fixed number of digits, and its message for each kind of fault.
struct FixedForm {
  const Alphabet& alphabet;
  std::size_t length;
  const char* bad_digit;
  const char* bad_length;
  const char* too_large;

  /// Finds the fault in text that a `read_` function has refused.
  [[nodiscard]] Error fault_in(std::string_view text) const noexcept {
    const std::size_t good = alphabet.leading_digits(text.substr(0, length));
    if (good < std::min(text.size(), length)) return bad_text(bad_digit, good);
    return text.size() == length ? bad_text(too_large, 0) : bad_text(bad_length, good);
  }
};

}  // namespace oncely::wide
