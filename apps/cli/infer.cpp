#include <fmt/core.h>

#include <algorithm>

#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/reading.hpp"
#include "cli/spilling.hpp"
#include "infer/doubts.hpp"
#include "tables/time_cell.hpp"
#include "text/strings.hpp"
#include "time/times.hpp"
#include "zones/zone.hpp"

namespace oncely::cli {
namespace {

using infer::Inference;
using std::chrono::milliseconds;

constexpr std::string_view default_memory = "256MiB";
/// A list of nodes is cut after this many ranges, or nodes with --json.
constexpr std::size_t most_ranges = 20;
constexpr std::size_t most_json_nodes = 65'536;

struct Input {
  std::uint64_t rows = 0;
  std::uint64_t unreadable = 0;  ///< The rows that lack an ID or a time.
  infer::TimeColumn column{.zoned = true};
};

Input read_rows(const Arguments& arguments, infer::RowStore& store) {
  const Zone zone = chosen_zone(arguments);
  InputFile file(arguments.operands.empty() ? "-" : arguments.operands.front());
  ReaderOptions options = reader_options(file, arguments, "id");
  options.column = options.member;
  options.time_column = trim(arguments.text("time-column").value_or("created_at"));
  if (options.time_column->empty()) wrong_usage("--time-column needs a name, or a number from 1");
  if (file.is_terminal()) note("reading rows from the terminal; end them with Ctrl-D");
  IdReader reader = table_reader(file, std::move(options));
  Progress progress("rows read", std::nullopt, false);
  Input input;
  input.column.vouched = names_zone(arguments);
  std::string first_problem;
  NumberColumn column(number_text(arguments), true);
  for (IdText row; reader.next(row);) {
    const auto id = row.problem.empty() ? column.read(row.text)
                                        : Error(ErrorCode::invalid_id, std::string(row.problem));
    const auto cell = id ? parse_time_cell(row.time, zone) : id.error();
    if (id)
      store.add({id->value(), cell ? cell->time.time_since_epoch().count() : infer::Row::no_time});
    if (cell) input.column.zoned = input.column.zoned && cell->zoned;
    if (!cell && input.unreadable++ == 0) {
      first_problem = fmt::format("{}:{}: {}{}", printable(reader.name()), row.line,
                                  id ? "" : in_quotes(row.text) + ": ", cell.error().message());
    }
    if (++input.rows % 4096 == 0) progress.update(input.rows);
  }
  if (reader.seems_rounded()) {
    Error(ErrorCode::invalid_id,
          "most IDs end in zeros after 15 digits, so a spreadsheet may have rounded them; export "
          "them again as text")
        .raise();
  }
  if (input.unreadable == 0) return input;
  const std::string problem =
      fmt::format("{} of {} rows have no 64-bit ID or no time; the first is {}",
                  grouped(input.unreadable), grouped(input.rows), first_problem);
  if (store.timed() == 0) {
    Error(ErrorCode::invalid_id, problem + "\n  check --column and --time-column").raise();
  }
  note("warning: " + problem);
  return input;
}

std::vector<std::uint32_t> listed(const std::vector<bool>& nodes, std::size_t most) {
  std::vector<std::uint32_t> list;
  for (std::uint32_t node = 0; node < nodes.size() && list.size() < most; ++node) {
    if (nodes[node]) list.push_back(node);
  }
  return list;
}

/// Writes nodes as "0-3, 7".
std::string as_ranges(const std::vector<bool>& nodes) {
  std::vector<std::string> ranges;
  for (auto at = nodes.begin(); (at = std::find(at, nodes.end(), true)) != nodes.end();) {
    if (ranges.size() == most_ranges) return join(ranges, ", ") + ", ...";
    const auto first = at - nodes.begin();
    at = std::find(at, nodes.end(), false);
    const auto last = at - nodes.begin() - 1;
    ranges.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
  }
  return join(ranges, ", ");
}

/// Writes the smallest range that holds all of `nodes`, as --nodes takes it.
std::string covering_range(const std::vector<bool>& nodes) {
  return fmt::format("{}-{}", std::find(nodes.begin(), nodes.end(), true) - nodes.begin(),
                     nodes.rend() - std::find(nodes.rbegin(), nodes.rend(), true) - 1);
}

std::string time_text(std::int64_t unix_ms) { return format_time(WallTime(milliseconds(unix_ms))); }

std::string_view basis_name(const infer::EpochFit& epoch) {
  constexpr std::array<std::string_view, 4> names{"preset", "midnight", "quarter_hour", "estimate"};
  return names.at(static_cast<std::size_t>(epoch.basis));
}

void add_layout(JsonWriter& json, const Inference& found) {
  json.text("layout", found.layout.spec());
  if (!found.presets.empty()) json.text("preset", found.presets.front());
  json.raw("presets", json_array_of(found.presets, json_string));
  json.number("tick_ms", found.tick.field.tick).number("time_shift", found.tick.field.shift);
  json.text("epoch", time_text(found.epoch.epoch)).text("epoch_basis", basis_name(found.epoch));
  json.text("epoch_earliest", time_text(found.epoch.earliest));
  json.text("epoch_latest", time_text(found.epoch.latest));
  json.text("time_offset", format_offset(std::chrono::milliseconds(found.epoch.zone)));
  json.flag("summer_time", found.epoch.summer_time);
  if (found.split.order_sure) {
    json.number("fewest_sequence_bits", found.split.fewest_sequence_bits);
    json.number("most_sequence_bits", found.split.most_sequence_bits);
  }
  if (found.layout.mintable()) {
    const auto array = [](const std::vector<bool>& nodes) {
      return json_array_of(listed(nodes, most_json_nodes),
                           [](auto node) { return std::to_string(node); });
    };
    json.number("node_count", std::count(found.nodes.begin(), found.nodes.end(), true));
    json.text("node_range", covering_range(found.nodes));
    json.raw("nodes", array(found.nodes)).raw("other_nodes", array(found.other_nodes));
  }
  json.text("highest", found.highest.to_string()).number("fitting_rows", found.fitting_rows);
}

void print_json(const Inference& found, const Input& input) {
  const auto doubts = infer::doubts_of(found);
  const std::string_view reason = infer::why_no_snowflake(found);
  JsonWriter json;
  json.text("verdict", !reason.empty() ? "no_snowflake" : doubts.empty() ? "sure" : "unsure");
  if (!reason.empty()) json.text("reason", reason);
  if (found.outcome == Inference::Outcome::snowflake) add_layout(json, found);
  json.number("rows", input.rows).number("unreadable_rows", input.unreadable);
  JsonWriter unsure;
  for (const auto& [part, why] : doubts) unsure.text(part, why);
  print_line(json.raw("unsure", unsure.str()).str());
}

Rows layout_rows(const Inference& found, const Input& input) {
  const infer::EpochFit& epoch = found.epoch;
  Rows rows{{"layout", found.layout.spec()}};
  if (!found.presets.empty()) rows.push_back({"preset", join(found.presets, ", ")});
  rows.push_back(
      {"tick", fmt::format("{}ms, from bit {} up", found.tick.field.tick, found.tick.field.shift)});
  rows.push_back({"epoch", fmt::format("{} (the rows allow {} to {})", time_text(epoch.epoch),
                                       time_text(epoch.earliest), time_text(epoch.latest))});
  if (epoch.zone != 0 || epoch.summer_time) {
    rows.push_back({"zone", "the times seem to be at " +
                                format_offset(std::chrono::milliseconds(epoch.zone)) +
                                (epoch.summer_time ? ", and an hour later in summer" : "")});
  }
  if (found.layout.mintable()) {
    rows.push_back({"nodes", as_ranges(found.nodes)});
    rows.push_back({"node range", covering_range(found.nodes)});
  }
  if (const std::string others = as_ranges(found.other_nodes); !others.empty())
    rows.push_back({"other nodes", others + " (only in rows that do not fit; check those rows)"});
  rows.push_back({"highest ID", found.highest.to_string()});
  rows.push_back(
      {"rows", fmt::format("{} of {} fit", grouped(found.fitting_rows), grouped(input.rows))});
  return rows;
}

void print_for_people(const Inference& found, const Input& input) {
  if (const std::string_view reason = infer::why_no_snowflake(found); !reason.empty())
    print_line("These IDs are no Snowflakes. " + std::string(reason));
  Rows doubts;
  for (const auto& [part, why] : infer::doubts_of(found))
    doubts.push_back({std::string(part), why});
  if (found.outcome == Inference::Outcome::snowflake) {
    print_table(layout_rows(found, input));
    if (!doubts.empty()) print_line("");
  }
  if (!doubts.empty()) print_line("Unsure");
  print_table(doubts, "  ");
}

int run(Arguments& arguments) {
  infer::RowStore store(memory_limit(arguments, default_memory), temp_folder(arguments));
  const Input input = read_rows(arguments, store);
  const Inference found = infer::infer_layout(store, input.column);
  (arguments.has("json") ? print_json : print_for_people)(found, input);
  return found.outcome == Inference::Outcome::snowflake ? exit_done : exit_failed;
}

}  // namespace

Command infer_command() {
  const std::vector<Flag> own{
      {"time-column", "NAME", "The column with each row's time (default: created_at)"},
      number_text_flag(),
      json_flag()};
  return {
      "infer",
      "Work out an unknown layout from a table of IDs and their times",
      reading_flags("IDs (default: id)") + time_zone_flags() + own + spilling_flags(default_memory),
      R"(It says what the rows cannot tell. The exit status is 1 if it has no layout to offer.

Examples:
  oncely new -n 50 | oncely inspect --json | oncely infer --column input --time-column time)",
      run,
      {"FILE", "CSV, TSV, a psql or mysql table, or JSON lines; none or - is standard input"}};
}

}  // namespace oncely::cli
