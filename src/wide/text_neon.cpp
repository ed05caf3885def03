// NEON versions of the functions in text_plain.cpp. They touch no byte outside their text.

#include "wide/text.hpp"

#if defined(__aarch64__)

#include <arm_neon.h>

namespace oncely::wide::vector {
namespace {

constexpr int lanes = 16;
constexpr std::uint8_t nowhere = 255;  // as an index into a table, it selects no byte

/// Returns the 16 bytes that `byte_at` gives for the positions from `first` on.
template <typename Function>
constexpr Bytes16 tabulate(int first, Function byte_at) {
  Bytes16 bytes{};
  for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(byte_at(first++));
  return bytes;
}

uint8x16_t load16(const char* text) noexcept {
  return vld1q_u8(reinterpret_cast<const std::uint8_t*>(text));
}

uint8x16_t load16(const Bytes16& bytes) noexcept { return vld1q_u8(bytes.data()); }

void store16(char* out, uint8x16_t text) noexcept {
  vst1q_u8(reinterpret_cast<std::uint8_t*>(out), text);
}

/// Shifts each byte left by its own count. A negative count shifts it right.
uint8x16_t shifted(uint8x16_t bytes, const Bytes16& counts) noexcept {
  return vshlq_u8(bytes, vreinterpretq_s8_u8(load16(counts)));
}

/// The values of the 80 characters from '0' on, which include every digit of every alphabet.
using Values = std::array<std::uint8_t, 80>;

constexpr Values values_in(const Alphabet& alphabet) {
  Values values{};
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = static_cast<std::uint8_t>(alphabet.value(static_cast<char>('0' + i)));
  }
  return values;
}

/// Works like `Alphabet::value`, but takes any character after 'o' for foreign.
inline uint8x16_t early_values(const Values& values, uint8x16_t text) noexcept {
  return vqtbx4q_u8(vdupq_n_u8(Alphabet::foreign), vld1q_u8_x4(values.data()),
                    vsubq_u8(text, vdupq_n_u8('0')));
}

/// Works like `Alphabet::value`. It takes two look-ups, because one reaches only 64 bytes.
inline uint8x16_t all_values(const Values& values, uint8x16_t text) noexcept {
  return vqtbx1q_u8(early_values(values, text), vld1q_u8(&values[64]),
                    vsubq_u8(text, vdupq_n_u8('0' + 64)));
}

constexpr std::string_view uuid_shape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";

/// Says where a UUID's character lies among the 16 high digits and then the 16 low digits.
constexpr int source_of_character(int position) {
  if (uuid_shape[static_cast<std::size_t>(position)] == '-') return nowhere;
  const auto digit = std::count(uuid_shape.begin(), uuid_shape.begin() + position, 'x');
  return static_cast<int>(digit / 2 + digit % 2 * lanes);
}

/// The reverse of `source_of_character`, for text that was loaded from positions 0, 16 and 20.
constexpr int character_of_source(int source) {
  int position = 0;
  while (source_of_character(position) != source) ++position;
  return position < 32 ? position : position + 12;
}

// A ULID's text is a number of 130 bits, whose first two bits are zero. So digit `d` ends at bit
// `5d + 5` of that number, and byte `b` ends at bit `8b + 10`. A digit is made of two bytes and a
// byte of three digits, each shifted by the distance between the two ends.

constexpr int byte_end_after_digit_end(int byte, int digit) { return 8 * byte + 5 - 5 * digit; }

/// Returns the share of the first or second byte (`Part`) in 16 digits from the digit `First` on.
template <int First, int Part>
uint8x16_t share_of_bytes(uint8x16_t id) noexcept {
  constexpr auto byte_of = [](int digit) { return (5 * digit + 6) / 8 - 1 + Part; };
  static constexpr Bytes16 bytes = tabulate(First, byte_of);
  static constexpr Bytes16 shifts = tabulate(
      First, [byte_of](int digit) { return -byte_end_after_digit_end(byte_of(digit), digit); });
  return shifted(vqtbl1q_u8(id, load16(bytes)), shifts);
}

template <int First>
void write_ulid_digits(uint8x16_t id, char* out) noexcept {
  const uint8x16x2_t digits{{load16("0123456789ABCDEF"), load16("GHJKMNPQRSTVWXYZ")}};
  const uint8x16_t values = vorrq_u8(share_of_bytes<First, 0>(id), share_of_bytes<First, 1>(id));
  store16(out + First, vqtbl2q_u8(digits, vandq_u8(values, vdupq_n_u8(31))));
}

/// Returns the share of the first, second or third digit (`Part`) in each byte. `values` holds the
/// digits from 0 on, and then those from 10 on.
template <int Part>
uint8x16_t share_of_digits(uint8x16x2_t values) noexcept {
  constexpr auto digit_of = [](int byte) { return (8 * byte + 2) / 5 + Part; };
  static constexpr Bytes16 digits = tabulate(
      0, [digit_of](int byte) { return digit_of(byte) + (digit_of(byte) < lanes ? 0 : 6); });
  static constexpr Bytes16 shifts =
      tabulate(0, [digit_of](int byte) { return byte_end_after_digit_end(byte, digit_of(byte)); });
  return shifted(vqtbl2q_u8(values, load16(digits)), shifts);
}

template <int First>
void write_uuid_characters(uint8x16x2_t digits, char* out) noexcept {
  static constexpr Bytes16 sources = tabulate(First, source_of_character);
  store16(out + First, vqtbx2q_u8(vdupq_n_u8('-'), digits, load16(sources)));
}

}  // namespace

char* write_uuid(const Bytes16& bytes, char* out) noexcept {
  const uint8x16_t id = load16(bytes);
  const uint8x16_t hex = load16("0123456789abcdef");
  const uint8x16x2_t digits{
      {vqtbl1q_u8(hex, vshrq_n_u8(id, 4)), vqtbl1q_u8(hex, vandq_u8(id, vdupq_n_u8(15)))}};
  write_uuid_characters<0>(digits, out);
  write_uuid_characters<16>(digits, out);
  write_uuid_characters<20>(digits, out);
  return out + 36;
}

bool read_uuid(const char* text, Bytes16& bytes) noexcept {
  static constexpr Values values = values_in(base16);
  static constexpr Bytes16 high_digits = tabulate(0, character_of_source);
  static constexpr Bytes16 low_digits = tabulate(lanes, character_of_source);
  const uint8x16x3_t all{{load16(text), load16(text + 16), load16(text + 20)}};
  const uint8x16_t high = early_values(values, vqtbl3q_u8(all, load16(high_digits)));
  const uint8x16_t low = early_values(values, vqtbl3q_u8(all, load16(low_digits)));
  const bool dashed = text[8] == '-' && text[13] == '-' && text[18] == '-' && text[23] == '-';
  vst1q_u8(bytes.data(), vsliq_n_u8(low, high, 4));
  return dashed && vmaxvq_u8(vorrq_u8(high, low)) < Alphabet::foreign;
}

char* write_ulid(const Bytes16& bytes, char* out) noexcept {
  const uint8x16_t id = load16(bytes);
  write_ulid_digits<0>(id, out);
  write_ulid_digits<10>(id, out);
  return out + 26;
}

bool read_ulid(const char* text, Bytes16& bytes) noexcept {
  static constexpr Values values = values_in(base32);
  const uint8x16x2_t both{
      {all_values(values, load16(text)), all_values(values, load16(text + 10))}};
  const bool fits = text[0] <= '7';
  vst1q_u8(bytes.data(), vorrq_u8(vorrq_u8(share_of_digits<0>(both), share_of_digits<1>(both)),
                                  share_of_digits<2>(both)));
  return fits && vmaxvq_u8(vorrq_u8(both.val[0], both.val[1])) < Alphabet::foreign;
}

}  // namespace oncely::wide::vector

#endif
