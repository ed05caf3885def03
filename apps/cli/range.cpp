#include <fmt/core.h>

#include <algorithm>

#include "cli/options.hpp"
#include "cli/output.hpp"
#include "kinds/catalogue.hpp"
#include "text/json.hpp"
#include "text/word_list.hpp"
#include "time/times.hpp"

namespace oncely::cli {
namespace {

/// Accepts a name such as id or orders.id, whose parts may stand in double quotes or backticks. Any
/// other text could change what the query means.
bool is_column(std::string_view column) {
  const auto is_name = [](std::string_view name) {
    if (name.size() > 2 && (name.front() == '"' || name.front() == '`')) {
      return name.find(name.front(), 1) == name.size() - 1 && printable(name) == name &&
             name.find('\\') == std::string_view::npos;
    }
    return !name.empty() && (name.front() < '0' || name.front() > '9') &&
           lower(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") ==
               std::string::npos;
  };
  return std::ranges::all_of(split(column, '.'), is_name);
}

int run(Arguments& arguments) {
  const WallTime now = os::wall_now();
  const auto from = time_option(arguments, "from", now);
  const auto to = time_option(arguments, "to", now);
  if (!from || !to) wrong_usage("range needs --from and --to, such as --from -1h --to now");
  if (*to <= *from) {
    wrong_usage(fmt::format("--to ({}) must be later than --from ({}); the window leaves --to out",
                            format_time(*to), format_time(*from)));
  }
  arguments.keep_one_of("json", "sql");
  const auto column = arguments.text("sql");
  if (column && !is_column(*column)) {
    wrong_usage(
        fmt::format("--sql: {} is no column; give a name such as id or orders.id, in double "
                    "quotes if it has other characters",
                    in_quotes(*column)));
  }
  const auto slack = arguments.get("slack", parse_duration).value_or(std::chrono::milliseconds(0));
  const std::string name =
      lower(arguments.text("kind").value_or(std::string(kinds().front().name)));
  const Kind& kind = *find_range_kind(name).value();
  const Format& format = *kind.format;
  for (const Flag& flag : layout_flags()) {
    if (format.uses_layout || !arguments.has_flag(flag.name)) continue;
    const auto names = kind_names(
        [](const Kind& other) { return other.range != nullptr && other.format->uses_layout; });
    wrong_usage("--" + flag.name + " applies only to --kind " + word_list(names, "or"));
  }
  const Layout layout = format.uses_layout ? chosen_layout(arguments).layout : Layout();
  const auto [first, last] = kind.range(kind, {*from, *to, slack}, layout).value();
  if (column) {
    if (!format.sql_warning.empty()) note(format.sql_warning);
    print_line(
        fmt::format("{0} BETWEEN {1}{2}{1} AND {1}{3}{1}", *column, format.sql_quote, first, last));
  } else if (arguments.has("json")) {
    print_line(JsonWriter().text("first", first).text("last", last).str());
  } else {
    print_table({{"first", first}, {"last", last}});
  }
  return exit_done;
}

}  // namespace

Command range_command() {
  const std::vector<Flag> flags{
      {"from", "TIME", "The start of the window"},
      {"to", "TIME", "Its end, which is left out"},
      with_choices({"kind", "KIND", describe_choices(range_kind_names())}, range_kind_names()),
      {"slack", "D", "Widen both ends, to allow for drift and for clocks that differ"},
      {"sql", "COLUMN", "Print a condition on this column"},
      json_flag()};
  return {"range", "Turn a time window into its first and last ID", flags + layout_flags(),
          R"(A TIME is 2026-04-03, "2026-04-03 14:30", 2026-04-03T14:30:00+02:00, Unix seconds or
milliseconds, now, -1h or +70s. No zone means UTC.

Examples:
  oncely range --from 2026-04-03 --to 2026-04-04
  oncely range --from -1h --to now --slack 2s --sql id
  oncely range --kind uuid7 --from 2026-04-03 --to 2026-04-04 --sql id)",
          run};
}

}  // namespace oncely::cli
