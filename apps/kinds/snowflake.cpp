// Numbers of 64 bits: Snowflake IDs, and the tickets that are written in the same way.

#include <oncely/mask.hpp>

#include <fmt/core.h>

#include <bit>
#include <cstring>
#include <map>
#include <set>

#include "diagnostics/try.hpp"
#include "kinds/catalogue.hpp"
#include "kinds/inspection.hpp"
#include "kinds/plausibility.hpp"
#include "layout/ranges.hpp"
#include "layout/tick.hpp"
#include "text/alphabet.hpp"
#include "text/strings.hpp"
#include "time/times.hpp"

namespace oncely {
namespace {

using namespace std::chrono_literals;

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
  if (!word || id.error().message().starts_with("digits were lost")) return id.error();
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

/// Whether an ID has its sign bit set in a layout that has none. A plain number that large more
/// likely comes from another layout, so it does not count.
bool has_overflowed(const FoundId& found, const Layout& layout) {
  const bool signed_text = found.spelling == Spelling::negative ||
                           found.spelling == Spelling::hex ||
                           found.spelling == Spelling::marked_hex;
  return signed_text && Id(found.words[0]).to_int64() < 0 && bits_of(layout) < 64;
}

Id within(const Layout& layout, std::uint64_t value) {
  return Id(Layout::Field{{}, bits_of(layout), 0}.of(Id(value)));
}

bool decode_found(const FoundId& found, const Layout& layout, DecodedId& id) {
  id = {};
  if (!has_overflowed(found, layout)) return decode_number(found.words[0], layout, id);
  decode_number(within(layout, found.words[0]).value(), layout, id);
  id = {found.words, std::nullopt, id.node};
  return true;
}

/// Lists in `fits` the other presets that give the ID a likely date, and returns the words for them
/// that end another sentence. Of those with a node that give the same time, it takes the first.
std::string suggest_layouts(Id id, const ReadingContext& context, Inspection& result) {
  std::vector<std::string> readings;
  std::set<std::pair<WallTime, bool>> times;
  for (const std::string_view name : Layout::presets()) {
    const Layout layout = Layout::parse(name).value();
    if (layout == context.layout || !is_likely_id(id, layout, context.now)) continue;
    const WallTime time = layout.decompose(id).time();
    if (!times.emplace(time, layout.node_bits() > 0).second) continue;
    readings.push_back(fmt::format("{} ({})", name, format_time(time).substr(0, 10)));
    result.fits.push_back(name);
  }
  return readings.empty() ? "" : "; it would fit the layout " + join(readings, ", or ");
}

/// Warns of what speaks against the reading of `id` as a Snowflake ID of that time.
void warn_of_doubts(Id id, WallTime time, const ReadingContext& context, Inspection& result) {
  const Layout& layout = context.layout;
  if (is_likely_id(id, layout, context.now)) return;
  if (is_too_small(id, time, layout, context.now) ||
      !is_plausible(time, context.now, oldest_likely_id)) {
    result.implausible = true;
    result.warn(fmt::format("this date is implausible ({}), so layout {} may be the wrong one{}",
                            time > context.now ? "in the future" : "too early", layout.name(),
                            suggest_layouts(id, context, result)));
  }
  if (const auto unix_time = as_unix_time(id, context.now))
    result.warn("if it is a Unix time, it stands for " + format_time(*unix_time));
  if (time < layout.epoch() + 1min) result.warn("if it is a ticket, it has no date");
}

/// A program that dumps a number's memory writes its lowest byte first.
void hint_at_byte_order(const FoundId& found, const ReadingContext& context, Inspection& result) {
  const Id swapped(__builtin_bswap64(found.words[0]));
  const bool bytes = !found.number_text() || found.number_text() == NumberText::hex;
  if (bytes && is_likely_id(swapped, context.layout, context.now))
    result.warn("it may be " + swapped.to_string() + " in little-endian byte order");
}

/// The bits above the node cannot tell a time past the layout's end from one before its epoch.
std::string explain_sign(Id id, const Layout& layout) {
  if (!layout.sorts_by_time() || bits_of(layout) < 63)
    return "the sign bit is set, which it never is in layout " + layout.name();
  const auto tick = id.to_int64() >> layout.time_shift();
  return fmt::format(
      "the sign bit is set, so the ID has no certain date: either its generator's time overflowed "
      "at {}, or its clock was before the epoch, at {}, or it comes from a layout of 64 bits",
      format_time(start_of(layout, Tick{id.value() >> layout.time_shift()})),
      format_time(layout.epoch() + layout.tick() * tick));
}

void inspect_snowflake(const FoundId& found, const ReadingContext& context, Inspection& result) {
  const Layout& layout = context.layout;
  const Id id(found.words[0]);
  const bool overflowed = has_overflowed(found, layout);
  const auto parts = layout.try_decompose(overflowed ? within(layout, id.value()) : id);
  if (!parts) {
    result.error =
        Error(ErrorCode::invalid_id, parts.error().what() + suggest_layouts(id, context, result));
    return;
  }
  result.layout = layout;
  result.hex = found.hex();
  if (layout.node_bits() > 0) result.numbers.emplace_back("node", parts->node());
  if (const int unused = 64 - bits_of(layout); unused > 0) {
    result.fields.push_back(
        {"", fmt::format("{:0{}b}", id.value() >> bits_of(layout), unused), ""});
  }
  for (const Layout::Field& field : layout.fields()) {
    const std::string name(field.name);
    const std::uint64_t value = field.of(id);
    result.fields.push_back(
        {name, fmt::format("{:0{}b}", value, field.bits), std::to_string(value)});
    if (name != "time" && name != "node") result.numbers.emplace_back(name, value);
  }
  if (overflowed) {
    result.implausible = true;
    result.warn(explain_sign(id, layout) + suggest_layouts(id, context, result));
    return hint_at_byte_order(found, context, result);
  }
  result.time = parts->time();
  if (layout.mintable()) result.origin = {layout, parts->node(), parts->time()};
  if (found.spelling == Spelling::negative)
    result.warn("the sign bit is set, so the same bits without a sign are " + id.to_string());
  warn_of_doubts(id, parts->time(), context, result);
  if (result.implausible) hint_at_byte_order(found, context, result);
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
