#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace oncely {

/// The digits of a positional notation, and their values.
class Alphabet {
 public:
  /// The value of a character that is no digit. No digit's value has this bit, so a reader can OR
  /// all the values together and test once.
  static constexpr unsigned foreign = 0x80;

  /// `other_case` spells the same digits a second way, for reading only.
  constexpr explicit Alphabet(std::string_view digits, std::string_view other_case = {})
      : digits_(digits) {
    values_.fill(foreign);
    for (const std::string_view spelling : {digits, other_case}) {
      for (std::size_t i = 0; i < spelling.size(); ++i) {
        values_[static_cast<std::uint8_t>(spelling[i])] = static_cast<std::uint8_t>(i);
      }
    }
  }

  [[nodiscard]] constexpr char digit(std::uint64_t value) const noexcept { return digits_[value]; }
  [[nodiscard]] constexpr unsigned value(char digit) const noexcept {
    return values_[static_cast<std::uint8_t>(digit)];
  }

  /// How many digits `text` starts with.
  [[nodiscard]] constexpr std::size_t leading_digits(std::string_view text) const noexcept {
    std::size_t count = 0;
    while (count < text.size() && value(text[count]) != foreign) ++count;
    return count;
  }

 private:
  std::string_view digits_;
  std::array<std::uint8_t, 256> values_{};
};

inline constexpr Alphabet base16("0123456789abcdef", "0123456789ABCDEF");
inline constexpr Alphabet base32("0123456789ABCDEFGHJKMNPQRSTVWXYZ",
                                 "0123456789abcdefghjkmnpqrstvwxyz");
inline constexpr Alphabet base62("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz");

}  // namespace oncely
