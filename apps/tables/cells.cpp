#include "tables/cells.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "text/strings.hpp"

namespace oncely {
namespace {

constexpr auto npos = std::string_view::npos;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_plain(char c) { return is_digit(c) || is_letter(c); }

std::string_view without_spaces(std::string_view text) {
  // No-break spaces, a zero-width one, direction marks, the byte order mark of a joined file, and
  // the end-of-file mark of DOS.
  constexpr std::array<std::string_view, 8> unseen{"\u00A0", "\u202F", "\u3000", "\u200B",
                                                   "\u200E", "\u200F", "\uFEFF", "\x1A"};
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    text = trim(text);
    if (text.empty() ||
        (text.front() > ' ' && text.back() > ' ' && text.front() <= '~' && text.back() <= '~')) {
      break;
    }
    for (const std::string_view space : unseen) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

/// Where the quoted cell that starts at `open` closes. A doubled quote stands for itself.
std::size_t closing_quote(std::string_view row, std::size_t open) {
  std::size_t at = row.find('"', open + 1);
  while (at != npos && row.substr(at).starts_with("\"\"")) at = row.find('"', at + 2);
  return at;
}

}  // namespace

std::string_view bare(std::string_view text) {
  // Spreadsheets keep digits as text when they are written ="123" or '123.
  constexpr std::array<std::pair<std::string_view, std::string_view>, 8> quotes{
      {{"\"", "\""},
       {"=\"\"", "\"\""},
       {"=\"", "\""},
       {"'", "'"},
       {"'", ""},
       {"`", "`"},
       {"\u201C", "\u201D"},
       {"\u2018", "\u2019"}}};
  for (;;) {
    text = without_spaces(text);
    if (text.empty() || is_plain(text.front())) return text;
    const auto* pair = std::find_if(quotes.begin(), quotes.end(), [text](const auto& marks) {
      return text.starts_with(marks.first) &&
             text.substr(marks.first.size()).ends_with(marks.second);
    });
    if (pair == quotes.end()) return text;
    text.remove_prefix(pair->first.size());
    text.remove_suffix(pair->second.size());
  }
}

std::string_view sole_cell(std::string_view row) {
  constexpr std::string_view padding = ",;\t| ";
  row = without_spaces(row);
  const std::size_t first = row.find_first_not_of(padding);
  if (first == npos) return row;
  return bare(row.substr(first, row.find_last_not_of(padding) + 1 - first));
}

Quoting split_row(std::string_view row, char separator, std::vector<std::string_view>& cells) {
  cells.clear();
  if (separator == '|' && row.size() > 1 && row.starts_with('|') && trim(row).ends_with('|')) {
    row = row.substr(1, std::max<std::size_t>(row.rfind('|'), 1) - 1);
  }
  Quoting quoting = Quoting::sound;
  for (;;) {
    std::size_t end = row.find(separator);
    const std::size_t first = row.find_first_not_of(' ');
    if (separator != '|' && first != npos && row[first] == '"') {
      const std::size_t close = closing_quote(row, first);
      const std::size_t after = close == npos ? npos : row.find_first_not_of(' ', close + 1);
      if (after == npos || row[after] == separator) {
        end = after;
        if (close == npos && quoting == Quoting::sound) quoting = Quoting::open;
      } else {
        quoting = Quoting::broken;
      }
    }
    cells.push_back(row.substr(0, end));
    if (end == npos) return quoting;
    row.remove_prefix(end + 1);
  }
}

bool is_rule(std::string_view row) {
  return row.find_first_not_of("-+=|: ") == npos &&
         (row.find("--") != npos || row.find("==") != npos);
}

bool is_fence(std::string_view row) {
  return row.starts_with("```") && std::all_of(row.begin() + 3, row.end(), is_letter);
}

bool is_row_count(std::string_view row) {
  row = trim(row);
  // mysql's footer may end in "(0.00 sec)".
  if (row.ends_with(" sec)")) row = trim(row.substr(0, row.rfind('(')));
  if (row == "Empty set") return true;
  const bool bracketed = row.starts_with('(') && row.ends_with(')');
  if (bracketed) row = row.substr(1, row.size() - 2);
  const std::size_t digits = row.find_first_not_of("0123456789");
  if (digits == 0 || digits > 12 || row[digits] != ' ') return false;
  row.remove_prefix(digits + 1);
  // psql translates the word.
  if (bracketed) return !row.empty() && std::none_of(row.begin(), row.end(), is_digit);
  return row == "rows in set" || row == "row in set";
}

Likeness likeness(std::string_view text) {
  std::size_t digits = 0;
  std::size_t letters = 0;
  std::size_t word = 0;
  std::size_t word_digits = 0;
  std::size_t dashed = 0;
  for (const char c : text) {
    digits += is_digit(c) ? 1U : 0U;
    letters += is_letter(c) || static_cast<std::uint8_t>(c) >= 0xC3 ? 1U : 0U;
    word = is_plain(c) ? word + 1 : 0;
    word_digits = word == 0 ? 0 : word_digits + (is_digit(c) ? 1U : 0U);
    dashed = c == '-' || is_digit(c) || (is_letter(c) && (c | ' ') <= 'f') ? dashed + 1 : 0;
    // A date and time without separators has 14 digits. ULIDs and KSUIDs have 26 and 27 characters.
    if (word_digits > 14 || (word >= 24 && word_digits > 0) ||
        (dashed >= 30 && digits + letters >= 24)) {
      return Likeness::id;
    }
  }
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
