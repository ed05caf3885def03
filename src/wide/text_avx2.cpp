// AVX2 versions of the functions in text_plain.cpp. They touch no byte outside their text.

#include "wide/text.hpp"

#if defined(__x86_64__)

#include <immintrin.h>

namespace oncely::wide::vector {
namespace {

constexpr char zero = -128;  // as a shuffle's index, it gives a zero byte

[[gnu::target("avx2")]] inline __m128i load16(const void* from) noexcept {
  return _mm_loadu_si128(static_cast<const __m128i*>(from));
}

[[gnu::target("avx2")]] inline void store16(void* to, __m128i bytes) noexcept {
  _mm_storeu_si128(static_cast<__m128i*>(to), bytes);
}

/// Loads the ID in halves, because a 16-byte load stalls if the ID was just stored as two words.
[[gnu::target("avx2")]] inline __m128i load_id(const Bytes16& bytes) noexcept {
  long long second = 0;
  std::memcpy(&second, &bytes[8], sizeof second);
  return _mm_insert_epi64(_mm_loadu_si64(bytes.data()), second, 1);
}

[[gnu::target("avx2")]] inline __m256i in_both_lanes(__m128i bytes) noexcept {
  return _mm256_set_m128i(bytes, bytes);
}

/// Tells digits from other characters. A character's high four bits are its row, and its low four
/// bits are its column. It is a digit if the entries for its row and its column share a bit.
struct Tables {
  alignas(32) std::array<std::uint8_t, 32> row_bit{};       // by row: that row's own bit
  alignas(32) std::array<std::uint8_t, 32> rows_allowed{};  // by column: the rows that have a digit
};

constexpr Tables tables_for(const Alphabet& alphabet) {
  Tables tables;
  for (unsigned c = 0; c < 128; ++c) {
    if (alphabet.value(static_cast<char>(c)) == Alphabet::foreign) continue;
    const auto bit = static_cast<std::uint8_t>(1U << (c >> 4U));
    for (const unsigned lane : {0U, 16U}) {
      tables.row_bit[lane + (c >> 4U)] = bit;
      tables.rows_allowed[lane + (c & 15U)] |= bit;
    }
  }
  return tables;
}

constexpr Tables base16_tables = tables_for(base16);
constexpr Tables base32_tables = tables_for(base32);

[[gnu::target("avx2")]] inline __m256i look_up(const std::array<std::uint8_t, 32>& table,
                                               __m256i index) noexcept {
  return _mm256_shuffle_epi8(_mm256_load_si256(reinterpret_cast<const __m256i*>(table.data())),
                             index);
}

/// Returns a bit for each non-digit. A byte above 127 counts too, since the shuffle gives it zero.
[[gnu::target("avx2")]] inline int foreigners(const Tables& tables, __m256i text,
                                              __m256i rows) noexcept {
  const __m256i allowed =
      _mm256_and_si256(look_up(tables.row_bit, rows), look_up(tables.rows_allowed, text));
  return _mm256_movemask_epi8(_mm256_cmpeq_epi8(allowed, _mm256_setzero_si256()));
}

/// Loads the vector from memory, because g++ 12 would build it in three instructions on every call.
template <std::uint8_t Byte>
[[gnu::target("avx2")]] inline __m256i repeated() noexcept {
  static constexpr std::uint64_t word = Byte * (ones / 255);
  alignas(32) static constexpr std::array<std::uint64_t, 4> words{word, word, word, word};
  const auto* address = reinterpret_cast<const __m256i*>(words.data());
  asm("" : "+r"(address));
  return _mm256_load_si256(address);
}

[[gnu::target("avx2")]] inline __m256i rows_of(__m256i text) noexcept {
  return _mm256_and_si256(_mm256_srli_epi16(text, 4), repeated<15>());
}

}  // namespace

// clang-format off

[[gnu::target("avx2")]] char* write_uuid(const Bytes16& bytes, char* out) noexcept {
  const __m256i words = _mm256_cvtepu8_epi16(load_id(bytes));
  const __m256i digits = _mm256_shuffle_epi8(in_both_lanes(load16("0123456789abcdef")), _mm256_and_si256(
      _mm256_or_si256(_mm256_srli_epi16(words, 4), _mm256_slli_epi16(words, 8)), repeated<15>()));
  // A shuffle stays within its lane, so three stores overlap: the last 12 digits, then the first
  // 32 characters, and then the two of those whose digits lay in the other lane.
  store16(out + 20, _mm256_extracti128_si256(digits, 1));
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(out), _mm256_or_si256(
      _mm256_shuffle_epi8(digits, _mm256_setr_epi8(
          0, 1, 2, 3, 4, 5, 6, 7, zero, 8, 9, 10, 11, zero, 12, 13,
          zero, zero, zero, 0, 1, 2, 3, zero, 4, 5, 6, 7, 8, 9, 10, 11)),
      _mm256_setr_epi8(0, 0, 0, 0, 0, 0, 0, 0, '-', 0, 0, 0, 0, '-', 0, 0,
                       0, 0, '-', 0, 0, 0, 0, '-', 0, 0, 0, 0, 0, 0, 0, 0)));
  const auto pair = static_cast<std::uint16_t>(_mm_extract_epi16(_mm256_castsi256_si128(digits), 7));
  std::memcpy(out + 16, &pair, sizeof pair);
  return out + 36;
}

namespace {

[[gnu::target("avx2"), gnu::always_inline]] inline bool decode_uuid(const char* text, Bytes16& bytes) noexcept {
  // Each lane needs 18 characters, so it takes two overlapping loads of 16.
  const __m256i early = _mm256_set_m128i(load16(text + 18), load16(text));
  const __m256i late = _mm256_set_m128i(load16(text + 20), load16(text + 2));
  const __m256i digits = _mm256_or_si256(
      _mm256_shuffle_epi8(early, _mm256_setr_epi8(
          0, 1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 14, 15, zero, zero,
          1, 2, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, zero, zero)),
      _mm256_and_si256(late, _mm256_setr_epi16(0, 0, 0, 0, 0, 0, 0, -1, 0, 0, 0, 0, 0, 0, 0, -1)));
  const int dashes = _mm256_movemask_epi8(_mm256_cmpeq_epi8(early, repeated<'-'>()));
  const __m256i rows = rows_of(digits);
  const __m256i values = _mm256_add_epi8(digits, _mm256_shuffle_epi8(
      in_both_lanes(_mm_setr_epi8(0, 0, 0, -'0', 10 - 'A', 0, 10 - 'a', 0, 0, 0, 0, 0, 0, 0, 0, 0)),
      rows));
  const __m256i pairs = _mm256_maddubs_epi16(values, _mm256_setr_epi8(
      16, 1, 16, 1, 16, 1, 16, 1, 16, 1, 16, 1, 16, 1, 16, 1,
      16, 1, 16, 1, 16, 1, 16, 1, 16, 1, 16, 1, 16, 1, 16, 1));
  store16(bytes.data(),
          _mm_packus_epi16(_mm256_castsi256_si128(pairs), _mm256_extracti128_si256(pairs, 1)));
  constexpr int expected = 1 << 8 | 1 << 13 | 1 << 16 | 1 << 21;
  return (foreigners(base16_tables, digits, rows) | (dashes ^ expected)) == 0;
}

}  // namespace

[[gnu::target("avx2")]] bool read_uuid(const char* text, Bytes16& bytes) noexcept {
  return decode_uuid(text, bytes);
}

[[gnu::target("avx2")]] std::size_t read_uuids(std::span<const std::string_view> texts, Uuid* ids) noexcept {
  std::size_t done = 0;
  for (Bytes16 bytes; done < texts.size(); ids[done++] = Uuid(bytes)) {
    if (texts[done].size() != Uuid::max_chars || !decode_uuid(&texts[done].front(), bytes)) break;
  }
  return done;
}

[[gnu::target("avx2")]] std::size_t write_uuids(std::span<const Uuid> ids, char* out, char terminator) noexcept {
  static_assert(sizeof(Uuid) == 16);
  const __m256i alphabet = in_both_lanes(load16("0123456789abcdef"));
  const __m256i low_bits = repeated<15>();
  const __m256i terminators = _mm256_set1_epi8(terminator);
  std::size_t done = 0;
  for (; done + 2 <= ids.size(); done += 2, out += 74) {
    // Each lane has one UUID. `front` gets its first 16 digits, and `back` the others.
    const __m256i bytes = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(&ids[done]));
    const __m256i high = _mm256_shuffle_epi8(alphabet, _mm256_and_si256(_mm256_srli_epi16(bytes, 4), low_bits));
    const __m256i low = _mm256_shuffle_epi8(alphabet, _mm256_and_si256(bytes, low_bits));
    const __m256i front = _mm256_unpacklo_epi8(high, low);
    const __m256i back = _mm256_unpackhi_epi8(high, low);
    // These are the characters from 0, from 16 and from 21 on, 16 of each.
    const __m256i first = _mm256_or_si256(
        _mm256_shuffle_epi8(front, in_both_lanes(_mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, zero, 8, 9, 10, 11, zero, 12, 13))),
        in_both_lanes(_mm_setr_epi8(0, 0, 0, 0, 0, 0, 0, 0, '-', 0, 0, 0, 0, '-', 0, 0)));
    const __m256i second = _mm256_or_si256(
        _mm256_shuffle_epi8(_mm256_alignr_epi8(back, front, 14), in_both_lanes(_mm_setr_epi8(0, 1, zero, 2, 3, 4, 5, zero, 6, 7, 8, 9, 10, 11, 12, 13))),
        in_both_lanes(_mm_setr_epi8(0, 0, '-', 0, 0, 0, 0, '-', 0, 0, 0, 0, 0, 0, 0, 0)));
    const __m256i last = _mm256_alignr_epi8(terminators, back, 1);
    // `last` is right only from character 24 on, so the others are stored over its start.
    store16(out + 21, _mm256_castsi256_si128(last));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(out), _mm256_inserti128_si256(first, _mm256_castsi256_si128(second), 1));
    store16(out + 58, _mm256_extracti128_si256(last, 1));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(out + 37), _mm256_permute2x128_si256(first, second, 0x31));
  }
  return done;
}

// A ULID's text is two digits for byte 0, then eight digits for each five bytes. The low lane takes
// characters 0 to 9 and the high lane 10 to 25.

[[gnu::target("avx2")]] char* write_ulid(const Bytes16& bytes, char* out) noexcept {
  const __m256i id = in_both_lanes(load_id(bytes));
  // Each 16-bit word takes the two bytes that hold a digit, and a product shifts that digit down:
  // the even digits into the word's low byte, the odd ones into its high byte.
  const __m256i even = _mm256_mulhi_epu16(
      _mm256_shuffle_epi8(id, _mm256_setr_epi8(
          zero, 0, 2, 1, 3, 2, 4, 3, 5, 4, zero, zero, zero, zero, zero, zero,
          7, 6, 8, 7, 9, 8, 10, 9, 12, 11, 13, 12, 14, 13, 15, 14)),
      _mm256_setr_epi16(8, 32, 128, 512, 2048, 0, 0, 0, 32, 128, 512, 2048, 32, 128, 512, 2048));
  const __m256i odd = _mm256_mullo_epi16(
      _mm256_shuffle_epi8(id, _mm256_setr_epi8(
          0, zero, 2, 1, 3, 2, 4, 3, 5, 4, zero, zero, zero, zero, zero, zero,
          7, 6, 8, 7, 9, 8, 10, 9, 12, 11, 13, 12, 14, 13, 15, 14)),
      _mm256_setr_epi16(256, 4, 16, 64, 256, 0, 0, 0, 4, 16, 64, 256, 4, 16, 64, 256));
  const __m256i values = _mm256_and_si256(repeated<31>(), _mm256_blendv_epi8(even, odd, _mm256_setr_epi16(
      -256, -256, -256, -256, -256, 0, 0, 0, -256, -256, -256, -256, -256, -256, -256, -256)));
  const __m256i text = _mm256_blendv_epi8(
      _mm256_shuffle_epi8(in_both_lanes(load16("0123456789ABCDEF")), values),
      _mm256_shuffle_epi8(in_both_lanes(load16("GHJKMNPQRSTVWXYZ")), values),
      _mm256_slli_epi16(values, 3));
  store16(out, _mm256_castsi256_si128(text));
  store16(out + 10, _mm256_extracti128_si256(text, 1));
  return out + 26;
}

[[gnu::target("avx2")]] bool read_ulid(const char* text, Bytes16& bytes) noexcept {
  const __m256i digits = _mm256_set_m128i(load16(text + 10), load16(text));
  // Look up a letter by its low four bits. Bit 4 chooses the table for @ to O, or that for P to _.
  const __m256i letters = _mm256_blendv_epi8(
      _mm256_shuffle_epi8(in_both_lanes(_mm_setr_epi8(
          0, 10, 11, 12, 13, 14, 15, 16, 17, 0, 18, 19, 0, 20, 21, 0)), digits),
      _mm256_shuffle_epi8(in_both_lanes(_mm_setr_epi8(
          22, 23, 24, 25, 26, 0, 27, 28, 29, 30, 31, 0, 0, 0, 0, 0)), digits),
      _mm256_slli_epi16(digits, 3));
  const __m256i values = _mm256_blendv_epi8(_mm256_and_si256(digits, repeated<15>()), letters,
                                            _mm256_slli_epi16(digits, 1));  // bit 6: a letter
  // With six zeros in front there are four groups of eight digits. Neighbouring digits then merge
  // into values of 10, 20 and finally 40 bits.
  const __m256i groups = _mm256_blend_epi32(_mm256_slli_si256(values, 6), values, 0xf0);
  const __m256i tens = _mm256_maddubs_epi16(groups, _mm256_setr_epi16(
      0, 0, 0, 0x120, 0x120, 0x120, 0x120, 0x120,
      0x120, 0x120, 0x120, 0x120, 0x120, 0x120, 0x120, 0x120));
  const __m256i twenties = _mm256_madd_epi16(tens, _mm256_setr_epi16(
      0, 0, 1024, 1, 1024, 1, 1024, 1, 1024, 1, 1024, 1, 1024, 1, 1024, 1));
  const __m256i forties =
      _mm256_or_si256(_mm256_slli_epi64(twenties, 20), _mm256_srli_epi64(twenties, 32));
  const __m256i placed = _mm256_shuffle_epi8(forties, _mm256_setr_epi8(
      0, 12, 11, 10, 9, 8, zero, zero, zero, zero, zero, zero, zero, zero, zero, zero,
      zero, zero, zero, zero, zero, zero, 4, 3, 2, 1, 0, 12, 11, 10, 9, 8));
  store16(bytes.data(),
          _mm_or_si128(_mm256_castsi256_si128(placed), _mm256_extracti128_si256(placed, 1)));
  return foreigners(base32_tables, digits, rows_of(digits)) == 0 && text[0] <= '7';
}

// clang-format on

}  // namespace oncely::wide::vector

#endif
