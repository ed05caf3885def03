#include "admin/backfill.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "audit/id_sorter.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/reading.hpp"
#include "cli/spilling.hpp"
#include "namespaces/finding.hpp"
#include "protocol/lifetime.hpp"
#include "tables/time_cell.hpp"
#include "text/strings.hpp"
#include "time/times.hpp"

namespace oncely::cli {
namespace {

constexpr std::string_view default_memory = "256MiB";
/// Progress reads a clock, so it hears only of one row in this many.
constexpr std::uint64_t rows_per_update = 4096;

/// The rows are sorted twice: as (time, line) to place them, and as (line, position) to print them.
using Pair = AuditKey<16>;
using PairSorter = IdSorter<Pair>;

template <typename Visit>
void visit_sorted(PairSorter& sorter, Progress progress, Visit visit) {
  std::uint64_t done = 0;
  sorter.finish([&](const Stretch<Pair>& stretch) {
    for (std::uint64_t i = 0; i <= stretch.more; ++i) {
      visit(stretch.first[0], stretch.first[1] + i);
      if (++done % rows_per_update == 0) progress.update(done);
    }
  });
}

Namespace namespace_of(Registry& registry, const Arguments& arguments) {
  const auto layout = arguments.get("layout", Layout::parse);
  if (layout) check_mintable(*layout).value();
  Namespace space =
      find_namespace(registry, layout.value_or(Layout()), registry_timeout(arguments), note_event)
          .value();
  if (layout && !layout->same_bits(space.layout)) {
    Error(ErrorCode::namespace_mismatch,
          fmt::format("{} has the layout {}, and not {}; leave out --layout to use the namespace's",
                      registry.location().describe(), space.layout.name(), layout->name()))
        .raise();
  }
  return space;
}

[[noreturn]] void refuse_row(const IdReader& reader, const IdText& row, std::string_view why,
                             std::string_view fix = "") {
  Error(ErrorCode::invalid_id,
        fmt::format("{}:{}: {}\n  no ID was given{}{}", printable(reader.name()), row.line, why,
                    fix.empty() ? "" : "; ", fix))
      .raise();
}

/// Checks every row and adds it to `by_time`. Returns the number of rows.
std::uint64_t read_times(InputFile& file, const Arguments& arguments, Backfill& backfill,
                         PairSorter& by_time) {
  constexpr std::string_view mend = "mend that row, or leave it out of the export";
  const Zone zone = chosen_zone(arguments);
  ReaderOptions options = reader_options(file, arguments, "time");
  options.times_in_order = true;
  const bool named = options.column && !std::ranges::all_of(*options.column, is_digit);
  if (file.is_terminal()) note("reading times from the terminal; end them with Ctrl-D");
  IdReader reader = table_reader(file, std::move(options));
  Progress progress("times read", std::nullopt, false);
  bool zone_settled = names_zone(arguments);
  std::uint64_t rows = 0;
  for (IdText row; reader.next(row);) {
    if (!row.problem.empty()) refuse_row(reader, row, row.problem, mend);
    const auto cell = parse_time_cell(row.text, zone);
    if (!cell) {
      const bool header = rows == 0 && !named && likeness(row.text) == Likeness::words;
      if (!arguments.has("column") && row.text.find_first_of("\t,;|") != std::string_view::npos) {
        refuse_row(reader, row, cell.error().message(), "choose the times' column with --column");
      }
      refuse_row(reader, row, cell.error().message(),
                 header ? "if that line is a header, name the times' column by --column" : mend);
    }
    if (!cell->zoned && !std::exchange(zone_settled, true))
      note("times that name no zone are read as UTC; if they are local, pass --time-zone");
    if (const auto checked = backfill.check(cell->time); !checked)
      refuse_row(reader, row, checked.error().message());
    by_time.add({static_cast<std::uint64_t>(cell->time.time_since_epoch().count()), row.line},
                row.line);
    if (++rows % rows_per_update == 0) progress.update(rows);
  }
  return rows;
}

int run(Arguments& arguments) {
  const auto node = arguments.number("node", 0, UINT32_MAX);
  const std::uint64_t memory = memory_limit(arguments, default_memory) / 2;
  const std::string folder = temp_folder(arguments);
  InputFile file(arguments.operands.empty() ? "-" : arguments.operands.front());
  auto registry = chosen_registry(arguments);
  Backfill backfill(namespace_of(*registry, arguments), registry->location());
  // A server may drop a connection that stays idle while the rows are read.
  registry.reset();

  std::optional<PairSorter> by_time(std::in_place, memory, folder);
  const std::uint64_t rows = read_times(file, arguments, backfill, *by_time);
  if (rows == 0) return exit_done;

  PairSorter by_line(memory, folder);
  visit_sorted(*by_time, {"times sorted", rows, false}, [&](auto unix_ms, auto line) {
    by_line.add({line, backfill.place(WallTime(std::chrono::milliseconds(unix_ms)))}, 0);
  });
  by_time.reset();

  const std::uint32_t taken =
      backfill.take(*chosen_registry(arguments), node, registry_timeout(arguments)).value();
  const bool json = arguments.has("json");
  std::array<char, Id::max_chars> digits{};
  visit_sorted(by_line, {"IDs printed", rows, true}, [&](auto line, auto position) {
    const std::string_view id(digits.data(), backfill.id_at(position).to_chars(digits.data()));
    print_line(json ? JsonWriter().text("id", id).number("line", line).str() : id);
  });
  flush_output();
  const auto spill = backfill.longest_spill();
  note(fmt::format(
      "gave {} ID{} on node {}{}", grouped(rows), rows == 1 ? "" : "s", taken,
      spill.count() > 0 ? "; full ticks made some up to " + format_duration(spill) + " late" : ""));
  return exit_done;
}

}  // namespace

Command backfill_command() {
  const std::vector<Flag> own{
      {"node", "N", "Use this node, and vouch that no other ID of those times has it"},
      with_choices({"layout", "L", "Refuse a namespace that has another layout", true},
                   Layout::presets()),
      json_flag()};
  return {
      "backfill",
      "Give old rows Snowflake IDs at their own times",
      reading_flags("times") + time_zone_flags() + own + registry_flags() +
          spilling_flags(default_memory),
      R"(It prints one ID for each row, in the rows' order, and only once every row has been checked.
No generator and no other backfill ever gives one of these IDs. Each run takes one node for the
span of its times, and a second run gives other IDs, so keep the output.

Examples:
  printf '2025-03-01 09:30:00+00\n2024-11-05T17:00:00Z\n' | oncely backfill
  printf 'id,created_at\n7,1740821400\n' | oncely backfill --column created_at --json)",
      run,
      {"FILE", "Times, one a line or in a table; none or - is standard input"}};
}

}  // namespace oncely::cli
