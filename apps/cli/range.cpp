#include <fmt/core.h>
#include <unistd.h>

#include "cli/options.hpp"
#include "cli/output.hpp"
#include "kinds/catalogue.hpp"
#include "kinds/sql_condition.hpp"
#include "text/json.hpp"
#include "text/word_list.hpp"
#include "time/times.hpp"

namespace oncely::cli {
namespace {

/// A flag for the parameter of each kind that has ranges.
std::vector<Flag> parameter_flags() {
  std::vector<Flag> flags;
  for (const Kind& kind : kinds()) {
    if (kind.range != nullptr && kind.parameter) flags.push_back(parameter_flag(*kind.parameter));
  }
  return flags;
}

const Kind& chosen_kind(const Arguments& arguments) {
  const Kind& kind =
      *find_range_kind(lower(arguments.text("kind").value_or(std::string(kinds().front().name))))
           .value();
  for (const Flag& flag : layout_flags()) {
    if (kind.format->uses_layout || !arguments.has_flag(flag.name)) continue;
    const auto names = kind_names(
        [](const Kind& other) { return other.range != nullptr && other.format->uses_layout; });
    wrong_usage("--" + flag.name + " applies only to --kind " + word_list(names, "or"));
  }
  for (const Flag& flag : parameter_flags()) {
    if (arguments.has(flag.name) && (!kind.parameter || kind.parameter->name != flag.name))
      wrong_usage(fmt::format("--{} does not apply to --kind {}", flag.name, kind.name));
  }
  return kind;
}

/// Shows a person how the times were understood. A script's stderr stays quiet.
void echo_window(const Kind& kind, const RangeRequest& request, const Zone& zone) {
  if (isatty(STDERR_FILENO) != 1 && isatty(STDOUT_FILENO) != 1) return;
  note(fmt::format(
      "the window is from {} up to {} ({}, shown in {}){}{}", zone.format(request.from),
      zone.format(request.to), format_duration(request.to - request.from), zone.name(),
      request.slack.count() > 0 ? ", and " + format_duration(request.slack) + " more at each end"
                                : "",
      kind.format->uses_layout ? ", in layout " + request.layout.name() : ""));
}

int run(Arguments& arguments) {
  const WallTime now = os::wall_now();
  const Zone zone = chosen_zone(arguments);
  const auto from = time_option(arguments, "from", now);
  const auto to = time_option(arguments, "to", now);
  if (!from || !to) wrong_usage("range needs --from and --to, such as --from -1h --to now");
  if (*to <= *from) {
    wrong_usage(fmt::format("--to ({}) must be later than --from ({}); the window leaves --to out",
                            zone.format(*to), zone.format(*from)));
  }
  arguments.keep_one_of("json", "sql");
  if (arguments.has("dialect") && !arguments.has("sql"))
    wrong_usage("--dialect needs --sql COLUMN");
  const auto slack = arguments.get("slack", parse_duration).value_or(std::chrono::milliseconds(0));
  const Kind& kind = chosen_kind(arguments);
  const std::string argument = kind_argument(kind, arguments);
  const Layout layout = kind.format->uses_layout ? chosen_layout(arguments).layout : Layout();
  const RangeRequest request{*from, *to, slack, layout, argument};
  const TextRange range = kind.range(kind, request).value();
  echo_window(kind, request, zone);
  if (!range.warning.empty()) note(range.warning);
  if (const auto column = arguments.text("sql")) {
    const auto [condition, advice] =
        sql_condition(*column, range, arguments.text("dialect")).value();
    if (!advice.empty()) note(advice);
    print_line(condition);
  } else if (arguments.has("json")) {
    print_line(JsonWriter().text("first", range.first).text("last", range.last).str());
  } else {
    print_table({{"first", range.first}, {"last", range.last}});
  }
  return exit_done;
}

}  // namespace

Command range_command() {
  const std::vector<Flag> window{
      {"from", "TIME", "The start of the window"},
      {"to", "TIME", "Its end, which is left out"},
      zone_flag(),
      {"slack", "D", "Widen both ends, to allow for drift and for clocks that differ"},
      with_choices({"kind", "KIND", describe_choices(range_kind_names())}, range_kind_names())};
  const std::vector<Flag> output{
      {"sql", "COLUMN", "Print a condition on this column"},
      with_choices(
          {"dialect", "NAME", "How --sql compares text: " + word_list(sql_dialect_names(), "or")},
          sql_dialect_names()),
      json_flag()};
  return {
      "range", "Turn a time window into its first and last ID",
      window + parameter_flags() + output + layout_flags(),
      R"(A TIME is 2026-04-03, "2026-04-03 14:30", "2026-04-03 14:30 Europe/Berlin", "yesterday 14:00",
2026-04-03T14:30:00+02:00, Unix seconds or milliseconds, now, -1h or +70s. No zone means UTC.

Examples:
  oncely range --from 2026-04-03 --to 2026-04-04
  oncely range --from -1h --to now --slack 2s --sql id
  oncely range --from "yesterday 14:00" --to today --zone Europe/Berlin
  oncely range --kind uuid7 --from 2026-04-03 --to 2026-04-04 --sql id)",
      run};
}

}  // namespace oncely::cli
