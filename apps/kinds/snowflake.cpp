// Decimal numbers of 64 bits: Snowflake IDs, and the tickets that are written in the same way.

#include <oncely/mask.hpp>

#include <fmt/core.h>

#include <bit>
#include <cstring>
#include <map>
#include <set>

#include "kinds/catalogue.hpp"
#include "kinds/inspection.hpp"
#include "text/alphabet.hpp"
#include "text/strings.hpp"
#include "time/times.hpp"

namespace oncely {
namespace {

using namespace std::chrono_literals;

/// Lists the other formats by length: "a ULID has 26, a KSUID 27, and a UUID 32 or 36".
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
  if (!word || text.size() <= Id::max_chars) return id.error();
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
  const std::uint64_t tick = value >> layout.time_shift();
  if (tick >> layout.time_bits() != 0) return false;
  id.time.emplace(layout.epoch() + layout.tick() * static_cast<std::int64_t>(tick));
  if (layout.mintable()) {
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

/// A small number, such as a ticket, decodes to a time in a layout's first minute.
bool is_small_number(WallTime time, const Layout& layout) { return time < layout.epoch() + 1min; }

bool plausible(WallTime time, const Layout& layout, WallTime now) {
  // No Snowflake is older than Twitter's.
  constexpr auto oldest = std::chrono::sys_days(std::chrono::year(2010) / 1 / 1);
  return time <= now + 24h && time >= oldest && !is_small_number(time, layout);
}

/// Names the other presets that give the ID a plausible date. Of those that give the same time, it
/// names only the first. The text ends another sentence.
std::string other_readings(Id id, const Layout& used, WallTime now) {
  std::vector<std::string> readings;
  std::set<WallTime> times;
  for (const std::string_view name : Layout::presets()) {
    const Layout layout = Layout::parse(name).value();
    const auto parts = layout.try_decompose(id);
    if (layout == used || !parts || !plausible(parts->time(), layout, now)) continue;
    if (!times.insert(parts->time()).second) continue;
    readings.push_back(fmt::format("{} ({})", name, format_time(parts->time()).substr(0, 10)));
  }
  return readings.empty() ? "" : "; it would fit --layout " + join(readings, ", ");
}

void inspect_snowflake(std::string_view text, const InspectionContext& context,
                       Inspection& result) {
  const auto& [layout, now] = context;
  const Id id = Id::parse(text).value();
  const auto parts = layout.try_decompose(id);
  if (!parts) {
    result.error =
        Error(ErrorCode::invalid_id, parts.error().what() + other_readings(id, layout, now));
    return;
  }
  result.time = parts->time();
  result.layout = layout;
  result.hex = fmt::format("{:016x}", id.value());
  if (layout.mintable()) result.numbers.emplace_back("node", parts->node());
  if (const int unused = 64 - layout.time_bits() - layout.time_shift(); unused > 0) {
    result.fields.push_back({"", std::string(static_cast<std::size_t>(unused), '0'), ""});
  }
  for (const Layout::Field& field : layout.fields()) {
    const std::string name(field.name);
    const std::uint64_t value = field.of(id);
    result.fields.push_back(
        {name, fmt::format("{:0{}b}", value, field.bits), std::to_string(value)});
    if (name != "time" && name != "node") result.numbers.emplace_back(name, value);
  }
  if (layout.mintable()) result.origin = {layout, parts->node(), parts->time()};
  if (!plausible(parts->time(), layout, now)) {
    result.warning =
        fmt::format("this date is implausible ({}), so layout {} may be the wrong one{}",
                    parts->time() > now ? "in the future" : "too early", layout.name(),
                    other_readings(id, layout, now));
    if (is_small_number(parts->time(), layout))
      result.warning += "; if it is a ticket, it has no date";
  }
}

Result<TextRange> range(const Kind& /*kind*/, const TimeWindow& window, const Layout& layout) {
  const auto ids = layout.range(window.from, window.to, window.slack);
  if (ids.empty()) return empty_range("layout " + layout.name(), layout.epoch(), layout.end());
  return TextRange{ids.first().to_string(), ids.last().to_string()};
}

}  // namespace

Format snowflake_format() {
  const Kind::Parameter counter{"counter", "NAME",
                                "For tickets: the counter, made by `oncely counter init`",
                                "tickets need the name of a counter"};
  return {.name = "snowflake",
          .bytes = sizeof(Id),
          .uses_layout = true,
          .sql_quote = "",
          .parse = parse,
          .decode = decode,
          .to_text = [](const IdWords& words) { return Id(words[0]).to_string(); },
          .inspect = inspect_snowflake,
          .number_names = {"node", "datacenter", "worker", "process", "sequence", "hash"},
          .kinds = {{.name = "snowflake", .needs = Kind::Needs::node, .range = range},
                    {.name = "ticket", .needs = Kind::Needs::counter, .parameter = counter}}};
}

}  // namespace oncely
