#include <fmt/core.h>

#include "cli/options.hpp"
#include "cli/output.hpp"
#include "layout/tick.hpp"
#include "protocol/lifetime.hpp"
#include "text/json.hpp"
#include "text/strings.hpp"
#include "time/times.hpp"

namespace oncely::cli {
namespace {

std::uint64_t ids_per_second(const Layout& layout) {
  return (std::uint64_t{1000} << layout.sequence_bits()) /
         static_cast<std::uint64_t>(layout.tick().count());
}

/// Returns the presets that equal the layout, but for the one that gives it its name.
std::vector<std::string_view> other_names(const Layout& layout) {
  std::vector<std::string_view> names = Layout::presets();
  std::erase_if(names, [&layout, own = layout.name()](std::string_view name) {
    return name == own || Layout::parse(name).value() != layout;
  });
  return names;
}

void print_json(const Layout& layout, WallTime now) {
  const std::string fields = json_array_of(layout.fields(), [](const Layout::Field& field) {
    const auto& [name, bits, shift] = field;
    return JsonWriter().text("name", name).number("bits", bits).number("shift", shift).str();
  });
  JsonWriter json;
  json.text("layout", layout.name()).text("spec", layout.spec()).raw("fields", fields);
  json.text("epoch", format_time(layout.epoch())).number("tick_ms", layout.tick().count());
  json.text("end", format_time(layout.end())).number("lifetime_used", layout.lifetime_used(now));
  if (layout.mintable()) {
    json.number("nodes", layout.max_node() + 1).number("ids_per_second", ids_per_second(layout));
  }
  print_line(json.str());
}

void print_for_people(const Layout& layout, WallTime now) {
  std::vector<Inspection::Field> fields;
  if (const int unused = 64 - bits_of(layout); unused > 0) {
    fields.push_back({"", std::string(static_cast<std::size_t>(unused), '0'), ""});
  }
  for (const Layout::Field& field : layout.fields()) {
    fields.push_back({std::string(field.name),
                      std::string(static_cast<std::size_t>(field.bits), field.name.front()), ""});
  }
  Rows rows{{"spec", layout.spec()}, {"epoch", format_time(layout.epoch())}};
  if (const auto names = other_names(layout); !names.empty()) {
    rows.insert(rows.begin(), {"also named", join(names, ", ")});
  }
  rows.push_back({"end", fmt::format("{} ({}, {:.1f}% used)", format_time(layout.end()),
                                     format_duration(layout.end() - layout.epoch()),
                                     layout.lifetime_used(now) * 100)});
  if (layout.mintable()) {
    rows.push_back({"nodes", grouped(layout.max_node() + 1)});
    rows.push_back({"capacity", fmt::format("{} IDs a second on each node ({} every {})",
                                            grouped(ids_per_second(layout)),
                                            grouped(std::uint64_t{1} << layout.sequence_bits()),
                                            format_duration(layout.tick()))});
  }
  print_anatomy(layout.name(), rows, fields);
}

std::string preset_list() {
  constexpr std::size_t width = 100;
  std::vector<std::string> lines{"Presets:"};
  for (const std::string_view name : Layout::presets()) {
    if (lines.back().size() + 1 + name.size() > width) lines.emplace_back();
    lines.back().append(lines.back().empty() ? "" : " ").append(name);
  }
  return join(lines, "\n");
}

int run(Arguments& arguments) {
  const Layout layout =
      arguments.operands.empty() ? Layout() : Layout::parse(arguments.operands.front()).value();
  const WallTime now = os::wall_now();
  (arguments.has("json") ? print_json : print_for_people)(layout, now);
  flush_output();
  if (const auto alive = check_lifetime(layout, now); !alive) {
    note(alive.error().message());
  } else if (const auto warning = lifetime_warning(layout, now)) {
    note(*warning);
  }
  return exit_done;
}

}  // namespace

Command layout_command() {
  return {"layout",
          "Show a layout's bits, capacity and end date",
          {json_flag()},
          preset_list() + R"(

Examples:
  oncely layout sonyflake
  oncely layout twitter,epoch=2016-11-01
  oncely layout time:41,node:12,sequence:10,epoch=2024-01-01,tick=1ms)",
          run,
          {"L", "A preset, a preset with changes, or a spec", Layout::presets()}};
}

}  // namespace oncely::cli
