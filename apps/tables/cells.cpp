#include "tables/cells.hpp"

#include <algorithm>
#include <array>
#include <regex>
#include <utility>

#include "text/strings.hpp"

namespace oncely {

constexpr auto npos = std::string_view::npos;

namespace {

/// Whether `text` seems to be an ID of 8, 16 or 20 bytes in base64.
bool seems_base64(std::string_view text) {
  if (text.ends_with('=')) return text.size() == 12 || text.size() == 24 || text.size() == 28;
  // Without its padding, the text of 16 bytes ends in one of four letters. Nearly all such texts
  // mix more capitals and digits into their small letters than a column's name does.
  if (text.size() != 22 || !mentions("AQgw", text.substr(21)) || mentions(text, " ")) return false;
  const auto capitals = std::ranges::count_if(text, is_capital);
  return std::ranges::any_of(text, is_small) &&
         capitals + 2 * std::ranges::count_if(text, is_digit) >= 6;
}

/// Whether `text` seems to be an ID in base 32, with or without a prefix.
bool seems_base32(std::string_view text) {
  const std::string_view word = text.substr(text.find_last_of("_-") + 1);
  if (word.size() != 13 || !std::ranges::all_of(word, is_plain)) return false;
  if (is_digit(word.front())) return has_one_case(word);
  return word.front() <= 'F' && std::ranges::none_of(word, is_small) &&
         std::ranges::any_of(word, is_digit);
}

}  // namespace

bool has_one_case(std::string_view text) {
  return std::ranges::none_of(text, is_capital) || std::ranges::none_of(text, is_small);
}

std::string_view bare(std::string_view text) {
  // These are no-break spaces, a zero-width one, direction marks, the byte order mark, and the
  // end-of-file mark of DOS.
  static constexpr std::array<std::string_view, 8> unseen{"\u00A0", "\u202F", "\u3000", "\u200B",
                                                          "\u200E", "\u200F", "\uFEFF", "\x1A"};
  // Spreadsheets keep digits as text when they are written ="123" or '123.
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 8> quotes{
      {{"\"", "\""},
       {"=\"\"", "\"\""},
       {"=\"", "\""},
       {"'", "'"},
       {"'", ""},
       {"`", "`"},
       {"“", "”"},
       {"‘", "’"}}};
  for (std::size_t before = npos; before != text.size();) {
    text = trim(text);
    if (text.empty() || (is_plain(text.front()) && is_plain(text.back()))) break;
    before = text.size();
    for (const std::string_view space : unseen) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
    for (const auto& [left, right] : quotes) {
      if (text.size() == before && text.starts_with(left) &&
          text.substr(left.size()).ends_with(right)) {
        text = text.substr(left.size(), before - left.size() - right.size());
      }
    }
  }
  return text;
}

std::string_view sole_cell(std::string_view row) {
  constexpr std::string_view padding = ",;\t| ";
  const std::size_t first = row.find_first_not_of(padding);
  if (first == npos) return row;
  return bare(row.substr(first, row.find_last_not_of(padding) + 1 - first));
}

std::string in_ascii_lines(std::string_view row) {
  std::string text(row);
  for (std::size_t at = text.find('\xE2'); at != npos; at = text.find('\xE2', at + 1)) {
    const std::string mark = text.substr(at, 3);
    // psql ends a line of a cell with the arrow, where its ASCII style has a plus.
    if (mark != "↵" && (mark < "─" || mark > "╿")) continue;
    text.replace(at, 3, mark == "│" || mark == "║" ? "|" : mark == "─" || mark == "═" ? "-" : "+");
  }
  return text;
}

Decoration decoration(std::string_view line) {
  // psql writes "(3 rows)" in the user's language, and mysql writes "3 rows in set (0.01 sec)".
  static const std::regex footer(
      R"(\(\d{1,12} \D+\)|(\d{1,12} rows? in|Empty) set( \(.* sec\))?|Time: [\d.,]+ ms( \(.*\))?)");
  static const std::regex markdown_fence("```[A-Za-z]*");
  const auto is = [text = trim(line)](const std::regex& pattern) {
    return text.size() < 100 && std::regex_match(text.begin(), text.end(), pattern);
  };
  line = bare(line);
  if (line.empty() || is(markdown_fence)) return Decoration::blank;
  if (line.find_first_not_of(",;\t\" ") == npos) return Decoration::empty_cells;
  if (is(footer)) return Decoration::footer;
  const bool drawn = line.find("--") != npos || line.find("==") != npos;
  return drawn && line.find_first_not_of("-+=|: ") == npos ? Decoration::rule : Decoration::none;
}

Likeness likeness(std::string_view text) {
  std::size_t digits = 0;
  std::size_t letters = 0;
  std::size_t word = 0;
  std::size_t word_digits = 0;
  std::size_t dashed = 0;
  std::size_t hex = 0;
  for (const char c : text) {
    digits += is_digit(c) ? 1U : 0U;
    letters += is_letter(c) || static_cast<std::uint8_t>(c) >= 0xC3 ? 1U : 0U;
    word = is_plain(c) ? word + 1 : 0;
    word_digits = word == 0 ? 0 : word_digits + (is_digit(c) ? 1U : 0U);
    hex = is_digit(c) || (is_letter(c) && (c | ' ') <= 'f') ? hex + 1 : 0;
    dashed = c == '-' || hex > 0 ? dashed + 1 : 0;
    // A date and time without separators has 14 digits. ULIDs and KSUIDs have 26 and 27 characters.
    if (word_digits > 14 || hex >= 14 || (word >= 24 && word_digits > 0) ||
        (dashed >= 30 && digits + letters >= 24)) {
      return Likeness::id;
    }
  }
  if (seems_base64(text)) return Likeness::id;
  if (seems_base32(text)) return Likeness::value;
  if (digits == 0) {
    constexpr std::array<std::string_view, 11> missing{
        "null", "\\n", "nan", "none", "nil", "undefined", "na", "n/a", "#n/a", "#value!", "#num!"};
    const bool marker = std::find(missing.begin(), missing.end(), lower(text)) != missing.end();
    return marker || text.starts_with("####") ? Likeness::value : Likeness::words;
  }
  const bool one_word = text.find(' ') == npos;
  const bool numeric = letters == 0 || digits > 4 * letters ||
                       (one_word && (is_digit(text.front()) || digits > letters));
  return numeric ? Likeness::value : Likeness::words;
}

}  // namespace oncely
