// Numbers of 64 bits: Snowflake IDs, and the tickets that are written in the same way.

#include <oncely/mask.hpp>

#include <fmt/core.h>

#include <bit>
#include <cstring>
#include <map>

#include "diagnostics/try.hpp"
#include "kinds/catalogue.hpp"
#include "kinds/snowflake_inspection.hpp"
#include "layout/ranges.hpp"
#include "layout/tick.hpp"
#include "tables/cells.hpp"
#include "text/alphabet.hpp"
#include "text/strings.hpp"

namespace oncely {
namespace {

/// Lists the other formats by length: "an ObjectId has 24, a ULID 26, ..., and a UUID 32 or 36".
std::string other_lengths() {
  std::multimap<std::string_view, std::string_view> nouns;
  for (const Format& format : formats()) {
    if (!format.lengths.empty()) nouns.emplace(format.lengths, format.noun);
  }
  std::vector<std::string> parts;
  for (const auto& [lengths, noun] : nouns) {
    parts.push_back(fmt::format("{} {}{}", noun, parts.empty() ? "has " : "", lengths));
  }
  parts.back().insert(0, "and ");
  return join(parts, ", ");
}

/// Every text that resembles no other format comes here, so the errors say what else it might be.
Result<IdWords> parse(std::string_view text) {
  const auto id = Id::parse(text);
  if (id) return IdWords{id->value()};
  const bool word = base62.leading_digits(text) == text.size() &&
                    text.find_first_not_of("0123456789") != std::string_view::npos;
  if (word && text.size() == Id::base32_chars && !Id::parse_base32(text))
    return Id::parse_base32(text).error();
  if (!word || is_about_rounding(id.error())) return id.error();
  if (text.size() <= Id::max_chars) {
    const Error error(ErrorCode::invalid_id, std::string(id.error().message()) +
                                                 "; in base 32 it has 13 characters of one case "
                                                 "and starts with a digit, and in hex 14 to 16");
    return error.with_position(id.error().position().value_or(0));
  }
  return Error(ErrorCode::invalid_id,
               text.size() == Masker::token_chars
                   ? "22 letters and digits may be a masked token; read it with oncely unmask"
                   : fmt::format("it has {} characters: {}", text.size(), other_lengths()));
}

/// Reads a number of 16 to 19 digits, which cannot overflow, eight digits at a time.
bool parse_usual(std::string_view text, std::uint64_t& value) {
  if (std::endian::native != std::endian::little || text.size() < 16 || text.size() > 19) {
    return false;
  }
  std::uint64_t number = 0;
  for (std::size_t at = 0; at < text.size() - 16; ++at) {
    if (text[at] < '0' || text[at] > '9') return false;
    number = number * 10 + static_cast<std::uint64_t>(text[at] - '0');
  }
#pragma GCC unroll 2
  for (std::size_t left = 16; left > 0; left -= 8) {
    constexpr std::uint64_t each_byte = 0x0101'0101'0101'0101;
    std::uint64_t digits = 0;
    std::memcpy(&digits, text.data() + text.size() - left, 8);
    digits ^= each_byte * '0';
    if (((digits | (digits + each_byte * 6)) & each_byte * 0xF0) != 0) return false;
    digits = (digits * 10 + (digits >> 8U)) & 0x00FF'00FF'00FF'00FF;
    digits = (digits * 100 + (digits >> 16U)) & 0x0000'FFFF'0000'FFFF;
    number = number * 100'000'000 + ((digits * 10'000 + (digits >> 32U)) & 0xFFFF'FFFF);
  }
  value = number;
  return true;
}

[[gnu::always_inline]] inline bool decode_number(std::uint64_t value, const Layout& layout,
                                                 DecodedId& id) {
  id.words[0] = value;
  if (!holds(layout, Id(value))) return false;
  id.time.emplace(start_of(layout, tick_of(layout, Id(value))));
  if (layout.node_bits() > 0) {
    id.node.emplace(static_cast<std::uint32_t>(value >> layout.node_shift()) & layout.max_node());
  }
  return true;
}

/// This is kept out of line, so that it does not slow `decode` for IDs of the usual length.
[[gnu::noinline]] bool decode_unusual(std::string_view text, const Layout& layout, DecodedId& id) {
  // A text of 26 characters or more belongs to another format, even if they are all digits.
  const auto number = Id::parse(text);
  return number && text.size() < 26 && decode_number(number->value(), layout, id);
}

bool decode(std::string_view text, const Layout& layout, DecodedId& id) {
  std::uint64_t value = 0;
  if (!parse_usual(text, value)) return decode_unusual(text, layout, id);
  return decode_number(value, layout, id);
}

bool decode_found(const FoundId& found, const Layout& layout, DecodedId& id) {
  id = {};
  if (!has_overflowed(found, layout)) return decode_number(found.words[0], layout, id);
  decode_number(within(layout, found.words[0]).value(), layout, id);
  id = {found.words, std::nullopt, id.node};
  return true;
}

Result<void> check_text(std::string_view name) {
  TRY(parse_number_text(name));
  return {};
}

Result<TextRange> range(const Kind& /*kind*/, const RangeRequest& request) {
  const Layout& layout = request.layout;
  TRY(check_has_ranges(layout));
  const NumberText text = TRY(parse_number_text(request.argument));
  const auto ids = layout.range(request.from, request.to, request.slack);
  if (ids.empty()) return empty_range("layout " + layout.name(), layout.epoch(), layout.end());
  return TextRange{number_as(ids.first().value(), text), number_as(ids.last().value(), text),
                   text == NumberText::decimal ? SqlType::number : SqlType::text};
}

}  // namespace

Format snowflake_format() {
  const Kind::Parameter counter{"counter", "NAME",
                                "For tickets: the counter, made by `oncely counter init`",
                                "tickets need the name of a counter"};
  const Kind::Parameter text{
      .name = "text",
      .value = "FORM",
      .help = "For snowflake: decimal (default), base32, which has 13 characters that sort, or hex",
      .choices = number_text_names(),
      .check = check_text};
  return {.name = "snowflake",
          .bytes = sizeof(Id),
          .uses_layout = true,
          .parse = parse,
          .decode = decode,
          .decode_found = decode_found,
          .to_text = [](const IdWords& words) { return Id(words[0]).to_string(); },
          .inspect = inspect_snowflake,
          .number_names = {"node", "datacenter", "worker", "process", "sequence", "hash"},
          .word_names = {"prefix"},
          .kinds = {
              {.name = "snowflake", .needs = Kind::Needs::node, .parameter = text, .range = range},
              {.name = "ticket", .needs = Kind::Needs::counter, .parameter = counter}}};
}

}  // namespace oncely
