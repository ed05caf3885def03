#include "kinds/found_id.hpp"

#include <oncely/id.hpp>

#include <algorithm>

#include "diagnostics/reporting.hpp"
#include "kinds/catalogue.hpp"
#include "text/word_list.hpp"
#include "wide/bits.hpp"

namespace oncely {

const std::vector<std::string_view>& number_text_names() {
  static const std::vector<std::string_view> names{"decimal", "base32", "hex"};
  return names;
}

std::string_view to_string(NumberText text) {
  return number_text_names().at(static_cast<std::size_t>(text));
}

Result<NumberText> parse_number_text(std::string_view name) {
  if (name.empty()) return NumberText::decimal;
  const auto& names = number_text_names();
  const auto found = std::ranges::find(names, lower(name));
  if (found != names.end()) return static_cast<NumberText>(found - names.begin());
  return bad_argument("the text of a Snowflake ID is " + word_list(names, "or") + ", not " +
                      in_quotes(name));
}

char* write_number(std::uint64_t number, NumberText text, char* out) {
  if (text == NumberText::decimal) return Id(number).to_chars(out);
  if (text == NumberText::base32) return Id(number).to_base32(out);
  std::array<std::uint8_t, sizeof number> bytes{};
  wide::store(bytes.data(), number);
  return write_hex(bytes, out);
}

std::string number_as(std::uint64_t number, NumberText text) {
  std::array<char, Id::max_chars> chars{};
  return {chars.data(), write_number(number, text, chars.data())};
}

FoundId found_number(Id id, Spelling spelling) {
  return {&formats().front(), {id.value()}, spelling};
}

std::string FoundId::text() const {
  if (spelling == Spelling::negative) return std::to_string(Id(words[0]).to_int64());
  return prefix + format->to_text(words);
}

std::string FoundId::hex() const {
  std::vector<std::uint8_t> bytes(format->bytes);
  bytes_of(words, bytes);
  return to_hex(bytes);
}

std::optional<NumberText> FoundId::number_text() const {
  if (!format->uses_layout) return std::nullopt;
  switch (spelling) {
    case Spelling::usual:
    case Spelling::negative:
    case Spelling::grouped: return NumberText::decimal;
    case Spelling::base32: return NumberText::base32;
    case Spelling::hex: return NumberText::hex;
    default: return std::nullopt;
  }
}

std::string FoundId::how() const {
  constexpr auto names =
      std::to_array<std::string_view>({"", "a signed 64-bit number", "digits in groups", "base32",
                                       "hex", "hex", "base64", "base64"});
  std::vector<std::string_view> parts;
  if (spelling != Spelling::usual) parts.push_back(names.at(static_cast<std::size_t>(spelling)));
  if (inside_text) parts.emplace_back("a part of the text");
  return join(parts, ", as ");
}

}  // namespace oncely
