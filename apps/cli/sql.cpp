// This command fills in the @names@ of the script in sql/postgres, and prints the script.

#include <fmt/core.h>

#include <algorithm>
#include <sql_text.hpp>

#include "cli/changing.hpp"
#include "cli/command.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "diagnostics/try.hpp"
#include "layout/tick.hpp"
#include "os/clocks.hpp"
#include "protocol/lifetime.hpp"
#include "text/strings.hpp"
#include "time/times.hpp"

namespace oncely::cli {
namespace {

using Values = std::map<std::string_view, std::string>;

constexpr int max_drift_ms = 1000;
constexpr int max_wait_ms = 250;
constexpr int leap_minutes = 10;  // After a longer jump, the position can be moved back.
constexpr int gap_kept_ms = 24 * 60 * 60 * 1000;
constexpr std::size_t longest_name = 63;  // PostgreSQL would cut a longer name short.

/// Replaces each @name@ by its value in a single pass, so that an @ in a value stays text.
std::string filled(std::string_view text, const Values& values) {
  std::string result;
  bool is_name = false;
  for (const std::string_view piece : split(text, '@')) {
    result += is_name ? std::string_view(values.at(piece)) : piece;
    is_name = !is_name;
  }
  return result;
}

/// Puts `text` between two `quote`s, and doubles each of the `special` characters in it.
std::string enclosed(std::string_view text, char quote, std::string_view special) {
  std::string result(1, quote);
  for (const char c : text) result.append(special.find(c) == std::string_view::npos ? 1 : 2, c);
  return result + quote;
}

/// An E string reads the same whatever standard_conforming_strings says.
std::string literal(std::string_view text) {
  return (text.find('\\') == std::string_view::npos ? "" : "E") + enclosed(text, '\'', "'\\");
}

Result<std::string> parse_schema(const std::string& name) {
  const auto refuse = [&name](std::string_view why) {
    return bad_argument(fmt::format("{} cannot name the schema: {}", in_quotes(name), why));
  };
  if (name.empty() || name.size() > longest_name) return refuse("it must have 1 to 63 bytes");
  if (name.starts_with("pg_")) return refuse("PostgreSQL reserves names that start with pg_");
  if (std::any_of(name.begin(), name.end(), [](unsigned char c) { return c < ' '; })) {
    return refuse("it has a control character");
  }
  if (name.find("$body$") != std::string::npos || name.find("$install$") != std::string::npos) {
    return refuse("the script uses $body$ and $install$ as quotes");
  }
  return name;
}

Result<Layout> parse_mintable_layout(const std::string& text) {
  const Layout layout = Layout::parse(text).value();
  TRY(check_mintable(layout));
  if (const WallTime now = os::wall_now(); now < layout.epoch() || now >= layout.end()) {
    return bad_argument(fmt::format("layout {} cannot mint now: it runs from {} to {}",
                                    layout.name(), format_time(layout.epoch()),
                                    format_time(layout.end())));
  }
  return layout;
}

Values values_for(const Layout& layout, std::uint64_t node, const std::string& schema) {
  using std::to_string;
  const auto mask = [](int bits) { return ~std::uint64_t{0} >> (64 - bits); };
  const int width = bits_of(layout);
  const std::string identifier = enclosed(schema, '"', "\"");
  Values values{{"schema", identifier},
                {"schema_text", literal(identifier)},
                {"node", to_string(node)},
                {"layout", layout.name()},
                {"epoch_ms", to_string(layout.epoch().time_since_epoch().count())},
                {"tick_ms", to_string(layout.tick().count())},
                {"end", format_time(layout.end())},
                {"end_tick", to_string(end_tick(layout).count)},
                {"time_bits", to_string(layout.time_bits())},
                {"time_shift", to_string(layout.time_shift())},
                {"time_mask", to_string(mask(layout.time_bits()))},
                {"node_bits", to_string(layout.node_bits())},
                {"node_shift", to_string(layout.node_shift())},
                {"node_mask", to_string(layout.max_node())},
                {"sequence_bits", to_string(layout.sequence_bits())},
                {"sequence_shift", to_string(layout.sequence_shift())},
                {"sequence_mask", to_string((std::uint64_t{1} << layout.sequence_bits()) - 1)},
                {"spare_bits", to_string(static_cast<std::int64_t>(~mask(width)))},
                {"ids_a_tick", to_string(std::uint64_t{1} << layout.time_shift())},
                {"last_id", to_string(mask(std::min(width, 63)))},
                {"max_drift_ms", to_string(max_drift_ms)},
                {"max_ahead_ms", to_string(max_drift_ms + max_wait_ms + layout.tick().count())},
                {"leap", to_string(leap_minutes) + " minutes"},
                {"leap_ms", to_string(leap_minutes * 60 * 1000)},
                {"gap_kept_ms", to_string(gap_kept_ms)}};
  for (const char* name : {"settings", "position", "gate", "flush", "gap_start", "gap_end",
                           "spent_start", "spent_end", "server"}) {
    values[name] = literal(identifier + ".oncely_" + name);
  }
  return values;
}

struct Shard {
  Layout layout;
  std::uint64_t node = 0;
};

Shard reserved_shard(const Arguments& arguments, const std::string& schema) {
  const auto name = arguments.get("for", parse_reservation_name);
  const auto asked = arguments.get("layout", Layout::parse);
  Editor editor = Editor::open_settled(access_to(arguments)).value();
  const Layout layout = editor.space().layout;
  const std::string subject = editor.location().describe();
  if (asked && arguments.has_flag("layout") && !asked->same_bits(layout)) {
    wrong_usage(fmt::format("{} has layout {}, not {}; leave --layout out", subject, layout.name(),
                            asked->name()));
  }
  check_lifetime(layout, os::wall_now()).value();
  const auto given = arguments.number("node", 0, layout.max_node());
  const auto wanted = given ? std::optional(static_cast<std::uint32_t>(*given)) : std::nullopt;
  const auto node = completed(reserve_shard(editor, wanted, name, schema, patience(arguments)));
  note(
      fmt::format("node {0} of {1} is reserved for {2}. Install this script in one database only; "
                  "to print it again, add --node {0}",
                  node, subject, in_quotes(editor.slot(node)->reservation.value().name)));
  return {layout, node};
}

Shard unchecked_shard(const Arguments& arguments) {
  for (const char* flag : {"namespace", "for", "wait"}) {
    if (arguments.has_flag(flag)) wrong_usage(fmt::format("--{} needs --registry", flag));
  }
  const Layout layout = arguments.get("layout", parse_mintable_layout).value_or(Layout());
  // Generators lease the lowest nodes first, so the highest is the least likely to be theirs.
  const auto node = arguments.number("node", 0, layout.max_node());
  if (!arguments.has("layout")) {
    note("no --layout was given, so this is layout default; --registry would take a namespace's");
  }
  if (!node) {
    note(
        fmt::format("no --node was given, so this is node {} of layout {}; a registry's "
                    "generators may use that node too, unless you add --registry to reserve one",
                    layout.max_node(), layout.name()));
  }
  return {layout, node.value_or(layout.max_node())};
}

int run(Arguments& arguments) {
  const std::string schema = arguments.get("schema", parse_schema).value_or("oncely");
  // A variable or a file that names the registry must not make this command write to it.
  const auto [layout, node] = arguments.has_flag("registry") ? reserved_shard(arguments, schema)
                                                             : unchecked_shard(arguments);
  Values values = values_for(layout, node, schema);
  values["minting"] = filled(sql_text::minting, values);
  values["leaps"] = filled(sql_text::leaps, values);
  values["decoding"] = filled(sql_text::decoding, values);
  values["uuids"] = filled(sql_text::uuids, values);
  print_lines(filled(sql_text::install, values));
  return exit_done;
}

}  // namespace

Command sql_postgres_command() {
  // --node does not read ONCELY_NODE, because the database must not share a generator's node.
  std::vector<Flag> registry = registry_flags();
  registry.front().help = "Take the layout from this registry's namespace, and reserve the node";
  const std::vector<Flag> flags{
      layout_flag(),
      {"node", "N", "The node of this shard, which nothing else may use (default: the highest)"},
      {"schema", "NAME", "The schema to install in, case and all (default: oncely)"},
      {"for", "NAME", "The reservation's name; the same name gets the same node again"},
      wait_flag()};
  return {
      "sql postgres", "Print a script that installs next_id() and its decoders in PostgreSQL",
      flags + registry,
      R"(Pipe the script into psql, or run it as one statement of a migration. After that, a column
can be: id bigint PRIMARY KEY DEFAULT oncely.next_id()

With --registry, the shard's node is reserved in the namespace, so that no generator and no other
shard gets it. Only the flag does that, and not a variable or a file. Without --node and --for, each
run reserves another node.

Examples:
  oncely sql postgres --registry sqlite:ids.db --for orders-db
  oncely sql postgres --layout instagram --node 5
  oncely sql postgres --node 6 --schema shard_6)",
      run};
}

}  // namespace oncely::cli
