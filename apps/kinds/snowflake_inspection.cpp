#include "kinds/snowflake_inspection.hpp"

#include <fmt/core.h>

#include <set>

#include "kinds/plausibility.hpp"
#include "layout/tick.hpp"
#include "text/strings.hpp"
#include "time/times.hpp"

namespace oncely {
namespace {

using namespace std::chrono_literals;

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

}  // namespace

bool has_overflowed(const FoundId& found, const Layout& layout) {
  const bool signed_text = found.spelling == Spelling::negative ||
                           found.spelling == Spelling::hex ||
                           found.spelling == Spelling::marked_hex;
  return signed_text && Id(found.words[0]).to_int64() < 0 && bits_of(layout) < 64;
}

Id within(const Layout& layout, std::uint64_t value) {
  return Id(Layout::Field{{}, bits_of(layout), 0}.of(Id(value)));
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

}  // namespace oncely
