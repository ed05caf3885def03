#include "kinds/id_search.hpp"

#include <oncely/typeid.hpp>

#include <algorithm>

#include "kinds/catalogue.hpp"
#include "kinds/spellings.hpp"
#include "tables/cells.hpp"
#include "text/alphabet.hpp"
#include "text/strings.hpp"

namespace oncely {
namespace {

/// The last group of a UUID has this length.
constexpr std::size_t shortest_word = 12;
/// This is a KSUID in marked hex, after the end of an escape.
constexpr std::size_t longest_word = 47;

bool in_word(char c) { return base62.value(c) != Alphabet::foreign; }

/// Returns where the run of at most `most` characters starts that ends at `end`.
std::size_t run_start(std::string_view text, std::size_t end, std::size_t most, auto belongs) {
  const std::size_t limit = end - std::min(end, most);
  while (end > limit && belongs(text[end - 1])) --end;
  return end;
}

/// The end of an escape sticks to the word that follows it, as in %3A, \n, \u003d and a terminal's
/// colour codes. Returns where the word at `start` really begins.
std::size_t after_escape(std::string_view text, std::size_t start) {
  const std::string_view before = text.substr(0, start);
  const std::string_view word = text.substr(start);
  if (before.ends_with('\\') && word.find_first_of("nrt") == 0) return start + 1;
  if (before.ends_with('\\') && word.starts_with('u')) return start + 5;
  if (before.ends_with('%')) {
    // After the % of an SQL pattern, other digits are more likely the start of an ID.
    constexpr std::string_view escapes = " 0a 20 22 27 28 2c 2f 3a 3d 40 5b 7b 7c ";
    return mentions(escapes, ' ' + lower(word.substr(0, 2)) + ' ') ? start + 2 : start;
  }
  if (!before.ends_with('[') && !before.ends_with(';')) return start;
  const auto is_parameter = [](char c) { return is_digit(c) || c == ';'; };
  const std::size_t last = word.substr(0, 4).find_first_not_of("0123456789");
  const bool coloured = text.substr(0, run_start(text, start, 20, is_parameter)).ends_with('[') &&
                        last != std::string_view::npos && (word[last] == 'm' || word[last] == 'K');
  return coloured ? start + last + 1 : start;
}

/// Returns the start of the UUID whose last group is the word `[start, end)`, or else `start`.
std::size_t with_uuid_groups(std::string_view text, std::size_t start, std::size_t end) {
  if (end - start != shortest_word || end < Uuid::max_chars || text[start - 1] != '-') return start;
  const std::size_t first = end - Uuid::max_chars;
  const bool whole = Uuid::parse(text.substr(first, Uuid::max_chars)) &&
                     after_escape(text, run_start(text, first, 6, in_word)) == first;
  return whole ? first : start;
}

bool is_part_of_a_fraction(std::string_view text, std::size_t start, std::size_t end) {
  const auto ends_a_number = [text](std::size_t point) {
    const std::size_t first = run_start(text, point, Id::max_chars, is_digit);
    return first < point && (first == 0 || !is_letter(text[first - 1]));
  };
  return (start >= 1 && text[start - 1] == '.' && ends_a_number(start - 1)) ||
         (end + 1 < text.size() && text[end] == '.' && is_digit(text[end + 1]));
}

std::optional<FoundId> read_number_in(std::string_view text, std::size_t start, std::size_t end) {
  if (end - start > Id::max_chars || is_part_of_a_fraction(text, start, end)) return std::nullopt;
  // After a word or another dash, a dash is a separator.
  if (start >= 1 && text[start - 1] == '-' &&
      (start == 1 || (!in_word(text[start - 2]) && text[start - 2] != '-'))) {
    const auto negative = read_id(text.substr(start - 1, end - start + 1));
    return negative ? std::optional(*negative) : std::nullopt;
  }
  const auto id = Id::parse(text.substr(start, end - start));
  return id ? std::optional(found_number(*id, Spelling::usual)) : std::nullopt;
}

/// Short hashes are valid base 32, and long names are valid KSUIDs.
bool is_something_else(std::string_view word, const FoundId& found) {
  if (found.spelling == Spelling::base32)
    return word.find_first_not_of("0123456789abcdef") == std::string_view::npos;
  return found.format->name == "ksuid" && found.spelling == Spelling::usual &&
         std::ranges::count_if(word, is_small) > 21;
}

std::optional<FoundId> read_word_in(std::string_view text, std::size_t start, std::size_t end) {
  start = with_uuid_groups(text, after_escape(text, start), end);
  const std::string_view word = text.substr(start, end - start);
  if (word.size() < shortest_word) return std::nullopt;
  if (start >= 2 && text[start - 1] == '\'' && (text[start - 2] | ' ') == 'x' &&
      (start == 2 || !in_word(text[start - 3])))
    return read_word_as_id("x'" + std::string(word) + '\'');
  // Java and JavaScript write a letter after a long number.
  const std::size_t suffix = word.back() == 'L' || word.back() == 'n' ? 1 : 0;
  if (std::ranges::all_of(word.substr(0, word.size() - suffix), is_digit))
    return read_number_in(text, start, end - suffix);
  if (start > 0 && text[start - 1] == '\\' && word.front() == 'x')
    return read_word_as_id(text.substr(start - 1, word.size() + 1));
  auto found = read_word_as_id(word);
  if (found && is_something_else(word, *found)) return std::nullopt;
  if (!found || start == 0 || text[start - 1] != '_') return found;
  const std::size_t first = run_start(text, start, TypeId::max_prefix_chars + 1,
                                      [](char c) { return is_letter(c) || c == '_'; });
  const auto prefixed = read_id(text.substr(first, end - first));
  return prefixed ? *prefixed : found;
}

}  // namespace

std::optional<FoundId> find_next_id(std::string_view text, std::size_t& at) {
  while (at + shortest_word <= text.size()) {
    // Looking backwards from where the shortest word would end passes over most bytes unread.
    std::size_t end = at + shortest_word;
    const std::size_t start = run_start(text, end, shortest_word, in_word);
    if (start > at) {
      at = start;
      continue;
    }
    while (end < text.size() && in_word(text[end])) ++end;
    at = end;
    if (end - start > longest_word) continue;
    if (auto found = read_word_in(text, start, end)) {
      found->inside_text = true;
      return found;
    }
  }
  return std::nullopt;
}

}  // namespace oncely
