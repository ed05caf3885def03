#include <oncely/id.hpp>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <ostream>

#include "text/alphabet.hpp"
#include "text/streams.hpp"

namespace oncely {
namespace {

bool all_digits(std::string_view text) noexcept {
  return !text.empty() &&
         std::all_of(text.begin(), text.end(), [](char c) { return c >= '0' && c <= '9'; });
}

// Whether `tail` shows that a number was rounded to a float. `tail` is what follows the leading
// digits, as in 1.75929E+17, 1,75929E+17, 2e17 or 175929000000000000.00.
bool is_float_tail(std::string_view tail) noexcept {
  const std::size_t exponent_at = tail.find_first_of("eE");
  const std::string_view fraction = tail.substr(0, exponent_at);
  if (!fraction.empty()) {
    const bool separated = fraction.front() == '.' || fraction.front() == ',';
    if (!separated || !all_digits(fraction.substr(1))) return false;
  }
  if (exponent_at == std::string_view::npos) {
    return fraction.find_first_not_of('0', 1) == std::string_view::npos;
  }
  std::string_view exponent = tail.substr(exponent_at + 1);
  if (exponent.starts_with('+')) exponent.remove_prefix(1);
  return exponent.size() <= 3 && all_digits(exponent);
}

Error invalid(const char* why, std::size_t position) noexcept {
  return Error::fixed(ErrorCode::invalid_id, why).with_position(position);
}

unsigned crockford_value(char c) noexcept {
  if (c == 'O' || c == 'o') return 0;
  return c == 'I' || c == 'i' || c == 'L' || c == 'l' ? 1 : base32.value(c);
}

}  // namespace

Result<Id> Id::parse(std::string_view text) noexcept {
  if (text.empty()) return invalid("the text is empty", 0);
  std::uint64_t value = 0;
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), value);
  const auto read = static_cast<std::size_t>(end - text.data());
  if (read == text.size()) {
    if (status == std::errc()) return Id(value);
    return invalid("the number does not fit in 64 bits", 0);
  }
  if (text.front() == '-' && all_digits(text.substr(1)))
    return invalid("an ID is never negative", 0);
  if (read > 0 && is_float_tail(text.substr(read))) {
    return invalid(
        "digits were lost: a spreadsheet or JavaScript rounded this ID to a floating-point number; "
        "export it again as text",
        read);
  }
  return invalid("a 64-bit ID holds only the digits 0 to 9", read);
}

Result<Id> Id::parse_base32(std::string_view text) noexcept {
  const std::size_t length = std::min(text.size(), base32_chars);
  std::uint64_t value = 0;
  for (std::size_t at = 0; at < length; ++at) {
    const unsigned digit = crockford_value(text[at]);
    if (digit == Alphabet::foreign) {
      return invalid("an ID in base 32 holds only digits and the letters other than U", at);
    }
    value = value << 5U | digit;
  }
  if (text.size() != base32_chars) return invalid("an ID in base 32 has 13 characters", length);
  if (crockford_value(text.front()) > 15) {
    return invalid("the value is above 64 bits: an ID in base 32 starts with 0 to F", 0);
  }
  return Id(value);
}

char* Id::to_base32(char* out) const noexcept {
  for (int shift = 60; shift >= 0; shift -= 5) *out++ = base32.digit(value_ >> shift & 31U);
  return out;
}

std::string Id::to_base32() const {
  std::string text(base32_chars, '0');
  to_base32(text.data());
  return text;
}

namespace {

/// Splits the number into two, four and then eight lanes of one word, with the first digit lowest.
char* write_eight_digits(std::uint64_t number, char* out) noexcept {
  const std::uint64_t fours = number / 10'000 | (number % 10'000) << 32U;
  const std::uint64_t hundreds = (fours * 10'486 >> 20U) & 0x0000'007f'0000'007fU;
  const std::uint64_t twos = hundreds | (fours - hundreds * 100) << 16U;
  const std::uint64_t tens = (twos * 103 >> 10U) & 0x000f'000f'000f'000fU;
  std::uint64_t text = tens | (twos - tens * 10) << 8U | 0x3030'3030'3030'3030U;
  if constexpr (std::endian::native == std::endian::big) text = __builtin_bswap64(text);
  std::memcpy(out, &text, sizeof text);
  return out + sizeof text;
}

}  // namespace

char* Id::to_chars(char* out) const noexcept {
  constexpr std::uint64_t eight_digits = 100'000'000;
  if (value_ < eight_digits * eight_digits) return std::to_chars(out, out + max_chars, value_).ptr;
  // Nearly every ID has over 16 digits. Its parts are converted side by side, where `std::to_chars`
  // would make nine divisions in a row.
  const std::uint64_t high = value_ / eight_digits;
  out = std::to_chars(out, out + 4, static_cast<unsigned>(high / eight_digits)).ptr;
  return write_eight_digits(value_ % eight_digits, write_eight_digits(high % eight_digits, out));
}

std::string Id::to_string() const { return std::to_string(value_); }

std::ostream& operator<<(std::ostream& out, Id id) { return out << id.to_string(); }

std::istream& operator>>(std::istream& in, Id& id) { return read_word(in, id); }

std::uint64_t partition(Id id, std::uint64_t n) {
  if (n == 0) Error::fixed(ErrorCode::invalid_argument, "partition needs n of at least 1").raise();
  return detail::mix(id.value()) % n;
}

}  // namespace oncely
