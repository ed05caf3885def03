#pragma once

// Judges a piece of text by itself: what decorates it, and what it seems to hold.

#include <oncely/error.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace oncely {

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_letter(char c) { return (c | ' ') >= 'a' && (c | ' ') <= 'z'; }
inline bool is_plain(char c) { return is_digit(c) || is_letter(c); }
inline bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }
inline bool is_small(char c) { return c >= 'a' && c <= 'z'; }

bool has_one_case(std::string_view text);

/// Removes the spaces and quotes around `text`, including those that office programs add.
std::string_view bare(std::string_view text);

/// Removes what `bare` does, and also the empty cells or the border on either side.
std::string_view sole_cell(std::string_view row);

/// Redraws a row that has Unicode's box characters with those of ASCII.
std::string in_ascii_lines(std::string_view row);

/// Whether `Id::parse` gave this error because a number had been rounded to a float.
inline bool is_about_rounding(const Error& error) {
  return error.message().starts_with("digits were lost");
}

/// What a line is, if it is no row of data.
enum class Decoration : std::uint8_t { none, blank, empty_cells, rule, footer };
Decoration decoration(std::string_view line);

enum class Likeness : std::uint8_t {
  words,  ///< It is a name or a title.
  value,  ///< It is a short or damaged ID, or what a program writes for a missing one.
  id,     ///< It holds something as long as an ID.
};

/// Judges whether `text` is an ID of any kind, even a damaged one. Only `words` can be a header.
Likeness likeness(std::string_view text);

}  // namespace oncely
