#include "cli/options.hpp"

#include <fmt/core.h>

#include <atomic>
#include <filesystem>

#include "cli/output.hpp"
#include "diagnostics/try.hpp"
#include "namespaces/finding.hpp"
#include "options/table.hpp"
#include "registry/backends.hpp"
#include "text/word_list.hpp"
#include "zones/zoned_time.hpp"

namespace oncely::cli {
namespace {

/// Returns --registry, and a flag for each row.
std::vector<Flag> flags_of(const std::vector<Option>& rows) {
  static const std::vector<std::string> prefixes = registry_prefixes();
  std::vector<Flag> flags{with_choices(
      {"registry", "URL", "One of " + word_list(prefixes, "or") + " (default: local)", true},
      {prefixes.begin(), prefixes.end()})};
  for (const Option& row : rows) {
    flags.push_back(with_choices(
        {std::string(row.name), std::string(row.value), std::string(row.help), true}, row.choices));
  }
  return flags;
}

template <typename Options>
Options options_from(const Arguments& arguments, const std::vector<Option>& rows) {
  Options options;
  for (const Option& row : rows) {
    arguments.apply(row.name, [&](auto& text) { set_option(row, text, options).value(); });
  }
  return options;
}

// The command chooses how long to wait for tickets, so a max-wait that a variable or the file sets
// for Snowflake IDs must not reach them.
std::vector<Option> ticket_rows() {
  std::vector<Option> rows = options_of<TicketsOptions>();
  std::erase_if(rows, [](const Option& row) { return row.name == "max-wait"; });
  return rows;
}

/// Returns the layout that a plain `oncely new` would mint with. Most hosts that only decode have
/// no local registry. But if there is one, any other layout would give wrong times and ranges.
Layout local_layout(const Arguments& arguments) {
  registry_timeout(arguments);  // A wrong value is reported on every host.
  const auto path = local_registry_path();
  if (std::error_code unknown; !path || (!std::filesystem::exists(*path, unknown) && !unknown))
    return {};
  const auto local = open_registry("local", arguments.text("namespace").value_or("default"));
  const auto space = local ? read_namespace(**local, arguments) : local.error();
  if (space) return space->layout;
  if (space.error().code() == ErrorCode::namespace_missing) return {};
  Error(space.error().code(),
        fmt::format("the layout of the local registry cannot be read: {}\n  to do without it, "
                    "give the layout with --layout",
                    space.error().message()))
      .raise();
}

}  // namespace

std::vector<Flag> operator+(std::vector<Flag> flags, const std::vector<Flag>& more) {
  flags.insert(flags.end(), more.begin(), more.end());
  return flags;
}

Flag json_flag() { return {"json", "", "Print one JSON object a line"}; }

std::vector<Flag> registry_flags() {
  return flags_of({*find_option("namespace"), *find_option("registry-timeout")});
}

std::string registry_url(const Arguments& arguments) {
  return arguments.text("registry").value_or("local");
}

std::chrono::milliseconds registry_timeout(const Arguments& arguments) {
  const auto options = options_from<TicketsOptions>(arguments, {*find_option("registry-timeout")});
  check_options(options).value();
  return options.registry_timeout;
}

std::unique_ptr<Registry> chosen_registry(const Arguments& arguments) {
  return open_registry(registry_url(arguments), arguments.text("namespace").value_or("default"))
      .value();
}

std::vector<Flag> snowflake_flags() { return flags_of(options_of<SnowflakeOptions>()); }

SnowflakeOptions snowflake_options(Arguments& arguments) {
  arguments.keep_one_of("node", "nodes");
  return options_from<SnowflakeOptions>(arguments, options_of<SnowflakeOptions>());
}

std::vector<Flag> ticket_flags() { return flags_of(ticket_rows()); }

TicketsOptions ticket_options(const Arguments& arguments) {
  return options_from<TicketsOptions>(arguments, ticket_rows());
}

void require_nodes_for(std::uint64_t generators, const SnowflakeOptions& options) {
  const auto nodes = options.node ? NodeRange{*options.node, *options.node} : options.nodes;
  if (nodes && generators - 1 > nodes->last - nodes->first) {
    wrong_usage(fmt::format(
        "each generator or thread needs a node of its own; give --nodes a range of {} or more",
        generators));
  }
}

Flag layout_flag() {
  const char* help =
      "A preset, PRESET,epoch=DATE or a spec (default: default); see `oncely layout`";
  return with_choices({"layout", "L", help, true}, Layout::presets());
}

std::vector<Flag> layout_flags() {
  std::vector<Flag> flags = registry_flags();
  flags.front().help = "Take the layout from this registry's namespace";
  Flag layout = layout_flag();
  layout.help =
      "A preset, PRESET,epoch=DATE or a spec (default: that of local); see `oncely layout`";
  return std::vector{layout} + flags;
}

bool names_registry(const Arguments& arguments) {
  return arguments.has("registry") || arguments.has_flag("namespace");
}

Result<Namespace> read_namespace(Registry& registry, const Arguments& arguments) {
  const Read request{{std::string(Namespace::key)}};
  // A retired namespace still tells its layout.
  return any_namespace_in(TRY(read_patiently(registry, request, registry_timeout(arguments))),
                          registry.location());
}

ChosenLayout chosen_layout(Arguments& arguments) {
  // A generator's configuration may name both a layout and a registry. The registry's layout then
  // wins, because it is the one that the IDs were minted with.
  if (!arguments.has_flag("layout") && names_registry(arguments)) {
    const auto space = read_namespace(*chosen_registry(arguments), arguments);
    if (space) return {space->layout};
    const Error& failure = space.error();
    if (failure.code() != ErrorCode::registry_unavailable) failure.raise();
    if (const auto layout = arguments.get("layout", Layout::parse)) {
      note(fmt::format("the registry is down, so the layout is taken from {}",
                       arguments.given.at("layout").origin));
      return {*layout, failure};
    }
    Error(failure.code(),
          fmt::format("{}\n  to decode without the registry, give the namespace's layout with "
                      "--layout; `registry status` shows it while the registry is up",
                      failure.message()))
        .raise();
  }
  arguments.keep_one_of("layout", "registry");
  if (const auto layout = arguments.get("layout", Layout::parse)) return {*layout};
  return {local_layout(arguments)};
}

Flag zone_flag() {
  return {"zone", "ZONE", "The zone of the times, such as Europe/Berlin or +08:00 (default: UTC)"};
}

bool names_zone(const Arguments& arguments) {
  return arguments.has("zone") || arguments.has("time-zone");
}

Zone chosen_zone(const Arguments& arguments) {
  if (arguments.has("zone") && arguments.has("time-zone"))
    wrong_usage("give --zone or --time-zone, not both");
  return arguments.get(arguments.has("zone") ? "zone" : "time-zone", Zone::parse).value_or(Zone());
}

std::optional<WallTime> time_option(const Arguments& arguments, std::string_view name,
                                    WallTime now) {
  const Zone zone = chosen_zone(arguments);
  return arguments.get(name,
                       [&](const std::string& text) { return parse_zoned_time(text, zone, now); });
}

Flag parameter_flag(const Kind::Parameter& parameter) {
  // A variable or a file may name a counter, but may not change how IDs are written.
  const bool configurable = !parameter.if_missing.empty();
  return with_choices({std::string(parameter.name), std::string(parameter.value),
                       std::string(parameter.help), configurable},
                      parameter.choices);
}

std::string kind_argument(const Kind& kind, const Arguments& arguments) {
  if (!kind.parameter) return "";
  const std::string value = arguments.text(kind.parameter->name).value_or("");
  const auto checked = argument_for(kind, std::array{KindArgument{"", value}});
  if (!checked)
    wrong_usage(fmt::format("--{}: {}", kind.parameter->name, checked.error().message()));
  return value;
}

void note_event(const Event& event) {
  // A command may open many generators, and the warning about `local` should be printed once.
  static std::atomic<bool> said_of_local{false};
  if (event.kind == EventKind::local_registry && said_of_local.exchange(true)) return;
  if (event.kind == EventKind::minting_stopped) return;  // `new` reports the refusal itself
  if (event.kind == EventKind::waiting) {
    note("waiting: " + event.message);
  } else if (event.kind == EventKind::registry_created || event.severity >= Severity::warning) {
    note(event.message);
  }
}

void print_namespace(const Namespace& space, const Floor* floor) {
  Rows rows{{"layout", space.layout.name()},
            {"lifetime",
             fmt::format("{:.1f}% used; ends {}", space.layout.lifetime_used(os::wall_now()) * 100,
                         format_time(space.layout.end()))},
            {"nodes", fmt::format("{}-{}", space.nodes.first, space.nodes.last)},
            {"lease", format_duration(space.lease)},
            {"max-drift", format_duration(space.max_drift)}};
  if (space.not_before != WallTime()) rows.push_back({"not-before", format_time(space.not_before)});
  if (floor != nullptr) rows.push_back({"failover", failover_name(*floor)});
  if (floor != nullptr && floor->time != WallTime())
    rows.push_back({"floor", format_time(floor->time)});
  if (space.parent) rows.push_back({"parent", space.parent->location().describe()});
  if (space.moved_from) rows.push_back({"moving from", space.moved_from->location().describe()});
  if (space.moved_to) rows.push_back({"moving to", space.moved_to->location().describe()});
  print_table(rows, "  ");
}

}  // namespace oncely::cli
