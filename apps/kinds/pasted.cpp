#include "kinds/pasted.hpp"

#include <oncely/uuid.hpp>

#include <algorithm>
#include <array>

#include "kinds/catalogue.hpp"
#include "kinds/id_search.hpp"
#include "kinds/plausibility.hpp"
#include "kinds/spellings.hpp"
#include "tables/cells.hpp"
#include "text/strings.hpp"

namespace oncely {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::size_t longest_text = 4096;
constexpr std::size_t most_ids = 20;
/// A number of 15 digits or more is taken for an ID even if it does not suit the layout.
constexpr std::uint64_t long_number = 100'000'000'000'000;

void replace_all(std::string& text, std::string_view old, std::string_view replacement) {
  std::string result;
  std::size_t done = 0;
  for (std::size_t at = text.find(old); at != npos; at = text.find(old, done)) {
    result.append(text, done, at - done).append(replacement);
    done = at + old.size();
  }
  if (done > 0) text = result.append(text, done);
}

/// Reads a long number with thousands separators, as a database's viewer shows it.
std::optional<FoundId> from_groups(std::string text) {
  for (const std::string_view space : {"\u00A0", "\u202F"}) replace_all(text, space, " ");
  const std::size_t first = text.find_first_of(",._' ");
  if (first == 0 || first > 3 || (text.size() - first) % 4 != 0) return std::nullopt;
  std::string digits = text.substr(0, first);
  for (std::size_t at = first; at < text.size(); at += 4) {
    if (text[at] != text[first]) return std::nullopt;
    digits.append(text, at + 1, 3);
  }
  const auto number = parse_number(digits, long_number, UINT64_MAX);
  if (!number) return std::nullopt;
  return found_number(Id(*number), Spelling::grouped);
}

/// Whether a find is an ID by its shape alone, or else by its date.
bool convinces(const FoundId& found, const ReadingContext& context) {
  const Format& format = *found.format;
  const bool shaped = format.uses_layout
                          ? found.spelling != Spelling::base32 && found.words[0] >= long_number
                          : format.distinctive || found.spelling != Spelling::usual;
  return shaped || !found.prefix.empty() || is_likely_id(found, context.layout, context.now);
}

std::vector<FoundId> ids_inside(std::string_view text, const ReadingContext& context) {
  std::vector<FoundId> all;
  const auto add = [&all](FoundId found) {
    found.inside_text = true;
    const auto same = [&found](const FoundId& other) { return other.text() == found.text(); };
    if (all.size() <= most_ids && std::ranges::none_of(all, same)) all.push_back(std::move(found));
  };
  for (std::size_t at = 0; const auto found = find_next_id(text, at);) {
    if (convinces(*found, context)) add(*found);
  }
  // Base64 is no word, but it can be found between quotes, as in BinData(4, "...==").
  for (const char quote : {'"', '\''}) {
    for (const std::string_view part : split(text, quote)) {
      if (!part.ends_with('=')) continue;
      if (const auto found = read_id(part)) add(*found);
    }
  }
  return all;
}

/// GraphQL's global IDs and some cursors are text in base64, such as "Order:" and an ID.
Result<std::vector<FoundId>> ids_in_decoded(const std::string& decoded,
                                            const ReadingContext& context) {
  std::vector<FoundId> all = ids_inside(decoded, context);
  for (FoundId& found : all) found.spelling = Spelling::base64;
  if (!all.empty()) return all;
  return Error(ErrorCode::invalid_id, "it is base64 for the text " + in_quotes(decoded) +
                                          ", which holds no ID with a time");
}

}  // namespace

std::string cleaned(std::string_view text) {
  // These are the soft hyphen, the zero-width characters, and the marks of a text's direction.
  constexpr auto unseen = std::to_array<std::string_view>(
      {"\u00AD", "\u200B", "\u200C", "\u200D", "\u2060", "\uFEFF", "\u200E", "\u200F",
       "\xE2\x80\xAA", "\xE2\x80\xAB", "\xE2\x80\xAC", "\xE2\x80\xAD", "\xE2\x80\xAE",
       "\xE2\x81\xA6", "\xE2\x81\xA7", "\xE2\x81\xA8", "\xE2\x81\xA9"});
  // Word processors put these in place of a UUID's dashes and of a minus sign.
  constexpr auto dashes =
      std::to_array<std::string_view>({"\u2010", "\u2011", "\u2012", "\u2013", "\u2212"});
  std::string plain(text);
  if (!is_visible_ascii(plain)) {
    for (const std::string_view character : unseen) replace_all(plain, character, "");
    for (const std::string_view dash : dashes) replace_all(plain, dash, "-");
  }
  std::string_view rest = plain;
  for (std::size_t before = npos; before != rest.size();) {
    before = rest.size();
    rest = bare(sole_cell(rest));
    // One full stop ends a sentence, while more show that the ID was cut short.
    if (rest.ends_with('.') && !rest.ends_with("..")) rest.remove_suffix(1);
  }
  return std::string(rest);
}

Result<std::vector<FoundId>> read_pasted(std::string_view text, const ReadingContext& context) {
  if (text.size() > longest_text) {
    return Error(ErrorCode::invalid_id,
                 "the text is too long, at over 4,096 bytes; give only the ID");
  }
  // Shorter texts are often base64 by chance.
  constexpr std::size_t fewest_decoded = 8;
  const auto decoded = has_one_case(text) ? std::nullopt : decode_base64(text);
  if (decoded && decoded->size() >= fewest_decoded && is_visible_ascii(*decoded)) {
    return ids_in_decoded(*decoded, context);
  }
  const auto whole = read_id(text, context.numbers.value_or(NumberText::decimal));
  if (whole) return std::vector{*whole};
  if (const auto grouped = from_groups(std::string(text))) return std::vector{*grouped};
  if (is_about_rounding(whole.error())) return whole.error();
  std::vector<FoundId> all = ids_inside(text, context);
  if (all.size() > most_ids) {
    return Error(ErrorCode::invalid_id, "the text holds over 20 IDs; give one ID a line");
  }
  if (!all.empty()) return all;
  // A format's own error suits one damaged ID, and would mislead about a link or a sentence.
  if (text.find_first_of(" /?=<") == npos) return whole.error();
  return Error(ErrorCode::invalid_id,
               "no ID was found in the text; if it holds one, give that ID by itself");
}

std::optional<FoundId> second_reading(std::string_view text, const FoundId& found,
                                      const ReadingContext& context) {
  const auto likely = [&context](const FoundId& id) {
    return is_likely_id(id, context.layout, context.now);
  };
  std::optional<FoundId> other;
  if (const auto numbers = other_number_text(text); numbers && !context.numbers) {
    other = read_id(text, *numbers).value();
  } else if (found.format->name == "ulid" && found.prefix.empty() && lower(text) == text) {
    other = FoundId{find_format("typeid"), found.words};
  } else if (found.format->name == "uuid" && !likely(found)) {
    // Databases store ULIDs as bytes and as UUIDs. But one random UUID in 500 has a likely date.
    const Uuid uuid = Uuid::parse(found.hex()).value();
    if (uuid.version() != 4 || found.spelling != Spelling::usual)
      other = FoundId{find_format("ulid"), found.words, found.spelling, found.prefix};
  }
  return other && likely(*other) ? other : std::nullopt;
}

}  // namespace oncely
