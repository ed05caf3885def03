#include "kinds/inspection.hpp"

#include <fmt/core.h>

#include "kinds/any_id.hpp"
#include "kinds/wide_inspection.hpp"
#include "text/json.hpp"
#include "text/strings.hpp"
#include "time/times.hpp"

namespace oncely {
namespace {

using namespace std::chrono_literals;

/// A layout's first minute is where small numbers land.
bool is_small_number(WallTime time, const Layout& layout) { return time < layout.epoch() + 1min; }

bool plausible(WallTime time, const Layout& layout, WallTime now) {
  // No Snowflake is older than Twitter's.
  constexpr auto oldest = std::chrono::sys_days(std::chrono::year(2010) / 1 / 1);
  return time <= now + 24h && time >= oldest && !is_small_number(time, layout);
}

/// The other presets that give the ID a believable date, as the end of a sentence.
std::string other_readings(Id id, const Layout& used, WallTime now) {
  std::vector<std::string> readings;
  for (const std::string_view name : Layout::presets()) {
    const Layout layout = Layout::parse(name).value();
    const auto parts = layout.try_decompose(id);
    if (layout == used || !parts || !plausible(parts->time(), layout, now)) continue;
    readings.push_back(fmt::format("{} ({})", name, format_time(parts->time()).substr(0, 10)));
  }
  return readings.empty() ? "" : "; it would fit --layout " + join(readings, ", ");
}

void inspect_snowflake(Inspection& result, Id id, const Layout& layout, WallTime now,
                       const Fleet* fleet) {
  const auto parts = layout.try_decompose(id);
  if (!parts) {
    result.error =
        Error(ErrorCode::invalid_id, parts.error().what() + other_readings(id, layout, now));
    return;
  }
  result.time = parts->time();
  result.layout = layout;
  result.hex = fmt::format("{:016x}", id.value());
  if (layout.mintable()) result.numbers.push_back({"node", parts->node()});
  if (const int unused = 64 - layout.time_bits() - layout.time_shift(); unused > 0) {
    result.fields.push_back({"", std::string(static_cast<std::size_t>(unused), '0'), ""});
  }
  for (const Layout::Field& field : layout.fields()) {
    const std::string name(field.name);
    const std::uint64_t value = field.of(id);
    result.fields.push_back(
        {name, fmt::format("{:0{}b}", value, field.bits), std::to_string(value)});
    if (name != "time" && name != "node") result.numbers.push_back({name, value});
  }
  if (fleet != nullptr) result.holder = fleet->holder_of(*parts);
  if (!plausible(parts->time(), layout, now)) {
    result.warning =
        fmt::format("this date is implausible ({}), so layout {} may be the wrong one{}",
                    parts->time() > now ? "in the future" : "too early", layout.name(),
                    other_readings(id, layout, now));
    if (is_small_number(parts->time(), layout))
      result.warning += "; if it is a ticket, it has no date";
  }
}

}  // namespace

Inspection inspect(std::string_view text, const Layout& layout, WallTime now, const Fleet* fleet) {
  Inspection result;
  result.input = text;
  const auto id = parse_any_id(trim(text));
  if (!id) {
    result.error = id.error();
    return result;
  }
  std::visit(
      [&]<typename T>(const T& known) {
        if constexpr (std::is_same_v<T, Id>) {
          inspect_snowflake(result, known, layout, now, fleet);
        } else {
          inspect_wide(result, known);
        }
      },
      *id);
  if (!result.error) result.kind = kind_name(*id);
  return result;
}

std::string to_json(const Inspection& inspection) {
  JsonWriter json;
  json.text("input", inspection.input);
  if (const auto& error = inspection.error) {
    json.text("error", error->message());
    if (const auto position = error->position()) json.number("position", *position);
    return json.str();
  }
  json.text("kind", inspection.kind);
  if (inspection.time) {
    json.text("time", format_time(*inspection.time));
    json.number("unix_ms", inspection.time->time_since_epoch().count());
  }
  if (inspection.layout) json.text("layout", inspection.layout->name());
  for (const auto& [name, value] : inspection.numbers) json.number(name, value);
  for (const auto& [name, value] : inspection.words) json.text(name, value);
  json.text("hex", inspection.hex);
  if (inspection.holder && inspection.layout) {
    json.raw("holder", to_json(*inspection.holder, *inspection.layout));
  }
  if (!inspection.warning.empty()) json.text("warning", inspection.warning);
  return json.str();
}

}  // namespace oncely
