#pragma once

#include <oncely/id.hpp>
#include <oncely/result.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "wide/bits.hpp"

namespace oncely {

struct Format;

/// An ID as a number, high word first. An ID of n bytes uses the first (n + 7) / 8 words.
using IdWords = std::array<std::uint64_t, 3>;

/// Both functions take an ID's bytes with the highest first, and at most 24 of them. Zeros go in
/// front of the bytes to fill whole words.
inline IdWords words_of(std::span<const std::uint8_t> bytes) {
  std::array<std::uint8_t, sizeof(IdWords)> padded{};
  std::copy(bytes.begin(), bytes.end(), &padded[(8 - bytes.size() % 8) % 8]);
  return {wide::load(padded.data()), wide::load(&padded[8]), wide::load(&padded[16])};
}

inline void bytes_of(const IdWords& words, std::span<std::uint8_t> bytes) {
  std::array<std::uint8_t, sizeof(IdWords)> padded{};
  for (std::size_t i = 0; i < words.size(); ++i) wide::store(&padded[i * 8], words[i]);
  std::copy_n(&padded[(8 - bytes.size() % 8) % 8], bytes.size(), bytes.begin());
}

/// How a text writes an ID.
enum class Spelling : std::uint8_t {
  usual,       ///< As its format's `parse` reads it
  negative,    ///< As a signed 64-bit number below zero
  grouped,     ///< In decimal, with thousands separators
  base32,      ///< As a TSID
  hex,         ///< In hex digits alone
  marked_hex,  ///< In hex as databases write it: 0x1f, \x1f or x'1f'
  base64,
  /// In base64 that has only letters and digits, and so could be another code
  unmarked_base64,
};

inline constexpr std::string_view unmarked_base64_warning =
    "22 letters and digits were read as base64, but they may be a masked token, or a UUID in "
    "another short form";

/// The ways to write a 64-bit ID between which digits alone cannot decide.
enum class NumberText : std::uint8_t { decimal, base32, hex };

const std::vector<std::string_view>& number_text_names();
std::string_view to_string(NumberText text);
/// An empty name stands for decimal.
Result<NumberText> parse_number_text(std::string_view name);

/// Writes up to Id::max_chars characters, and returns a pointer past the last one.
char* write_number(std::uint64_t number, NumberText text, char* out);
std::string number_as(std::uint64_t number, NumberText text);

/// An ID that was read from a text.
struct FoundId {
  const Format* format = nullptr;
  IdWords words{};
  Spelling spelling = Spelling::usual;
  std::string prefix{};      ///< What stands before it, with the separator, such as "user_".
  bool inside_text = false;  ///< Whether it was only a part of the text.

  /// Returns the prefix and the ID as its format writes it.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string hex() const;
  /// Returns nothing for a wider ID, and for a spelling that cannot be taken for another.
  [[nodiscard]] std::optional<NumberText> number_text() const;
  /// Says how the text was read, as in "hex, as a part of the text". It is empty if that is
  /// plain.
  [[nodiscard]] std::string how() const;
};

FoundId found_number(Id id, Spelling spelling);

}  // namespace oncely
