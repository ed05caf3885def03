#include <span>

#include "text/hex.hpp"
#include "wide/text.hpp"

namespace oncely::wide {
namespace {

constexpr std::array<std::size_t, 5> uuid_groups{4, 2, 2, 2, 6};  // bytes between dashes

// Five base 62 digits fit in 30 bits, so the long arithmetic needs nothing wider than 64.
constexpr std::uint64_t five_digits = 62ULL * 62 * 62 * 62 * 62;
using Limbs = std::array<std::uint32_t, 5>;   // high first
using Chunks = std::array<std::uint64_t, 6>;  // of five digits each, low first

/// The value of a 1 in each 32-bit limb, written in chunks of five base 62 digits.
constexpr std::array<Chunks, 5> limb_weights = [] {
  std::array<Chunks, 5> weights{};
  weights.back() = {1};
  for (std::size_t limb = weights.size() - 1; limb-- > 0;) {
    std::uint64_t carry = 0;
    for (std::size_t i = 0; i < weights[limb].size(); ++i) {
      carry += weights[limb + 1][i] << 32U;
      weights[limb][i] = carry % five_digits;
      carry /= five_digits;
    }
  }
  return weights;
}();

}  // namespace

char* plain::write_uuid(const Bytes16& bytes, char* out) noexcept {
  std::span<const std::uint8_t> rest(bytes);
  for (const std::size_t group : uuid_groups) {
    out = write_hex(rest.first(group), out);
    rest = rest.subspan(group);
    if (!rest.empty()) *out++ = '-';
  }
  return out;
}

bool plain::read_uuid(const char* text, Bytes16& bytes) noexcept {
  std::span<std::uint8_t> rest(bytes);
  for (const std::size_t group : uuid_groups) {
    if (!read_hex({text, 2 * group}, rest.first(group))) return false;
    text += 2 * group;
    rest = rest.subspan(group);
    if (!rest.empty() && *text++ != '-') return false;
  }
  return true;
}

char* plain::write_ulid(const Bytes16& bytes, char* out) noexcept {
  std::uint64_t high = load(bytes.data());
  std::uint64_t low = load(bytes.data() + 8);
  for (std::size_t i = 26; i-- > 0;) {
    out[i] = base32.digit(low & 31U);
    low = low >> 5U | high << 59U;
    high >>= 5U;
  }
  return out + 26;
}

bool plain::read_ulid(const char* text, Bytes16& bytes) noexcept {
  std::uint64_t high = 0;
  std::uint64_t low = 0;
  unsigned seen = 0;
  for (std::size_t i = 0; i < 26; ++i) {
    const unsigned value = base32.value(text[i]);
    seen |= value;
    high = high << 5U | low >> 59U;
    low = low << 5U | value;
  }
  bytes = join_halves(high, low);
  return (seen & Alphabet::foreign) == 0 && base32.value(text[0]) < 8;
}

char* write_base62(const Bytes20& bytes, char* out) noexcept {
  // Summing each limb times its weight needs one chain of carries, where long division needs five.
  // No sum overflows: four limbs times a chunk, plus the fifth limb and a carry, stay below 2^64.
  Chunks sums{};
#pragma GCC unroll 5
  for (std::size_t limb = 0; limb < limb_weights.size(); ++limb) {
    const auto value = load<std::uint32_t>(&bytes[4 * limb]);
#pragma GCC unroll 6
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += value * limb_weights[limb][i];
  }
#pragma GCC unroll 5
  for (std::size_t round = 0; round < 5; ++round) {
    sums[round + 1] += sums[round] / five_digits;
    const std::uint64_t rest = sums[round] % five_digits;
    // `rest / 62^4` is held with 58 fractional bits, rounded up. Its whole part is the first digit,
    // and multiplying its fraction by 62 gives the next.
    constexpr std::uint64_t one = std::uint64_t{1} << 58U;
    std::uint64_t fraction = rest * (one / (five_digits / 62) + 1);
#pragma GCC unroll 5
    for (std::size_t i = 0; i < 5; ++i) {
      out[22 - 5 * round + i] = base62.digit(fraction / one);
      fraction = fraction % one * 62;
    }
  }
  out[0] = base62.digit(sums.back() / 62);
  out[1] = base62.digit(sums.back() % 62);
  return out + 27;
}

bool read_base62(const char* text, Bytes20& bytes) noexcept {
  unsigned seen = 0;
  const auto next_digit = [&] {
    const unsigned value = base62.value(*text++);
    seen |= value;
    return value;
  };
  Limbs limbs{};
  limbs.back() = next_digit() * 62;
  limbs.back() += next_digit();
  std::uint64_t overflow = 0;
#pragma GCC unroll 5
  for (std::size_t round = 0; round < 5; ++round) {
    std::uint64_t carry = 0;
#pragma GCC unroll 5
    for (std::size_t i = 0; i < 5; ++i) carry = carry * 62 + next_digit();
#pragma GCC unroll 5
    for (std::size_t i = 1; i <= limbs.size(); ++i) {
      std::uint32_t& limb = limbs[limbs.size() - i];
      carry += limb * five_digits;
      limb = static_cast<std::uint32_t>(carry);
      carry >>= 32U;
    }
    overflow |= carry;
  }
#pragma GCC unroll 5
  for (std::size_t i = 0; i < limbs.size(); ++i) store(&bytes[4 * i], limbs[i]);
  return (seen & Alphabet::foreign) == 0 && overflow == 0;
}

}  // namespace oncely::wide
