#include "audit/audit.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/reading.hpp"
#include "cli/spilling.hpp"
#include "text/json.hpp"
#include "text/strings.hpp"
#include "time/times.hpp"

namespace oncely::cli {
namespace {

/// The report for people shows this many rows of each list. With --json the lists are longer.
constexpr std::size_t most_rows = 20;
constexpr std::string_view default_memory = "1GiB";

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", grouped(count), noun, count == 1 ? "" : "s");
}

std::string describe(const AuditReport::Line& line) {
  return printable(line.file) + ':' + std::to_string(line.number);
}

void print_summary(const AuditReport& report, const Zone& zone) {
  Rows rows{{"IDs", grouped(report.count)},
            {"duplicates", grouped(report.duplicates)},
            {"invalid", grouped(report.invalid)}};
  if (report.duplicates > 0) rows[1][1] += ", of " + counted(report.repeated, "ID");
  if (report.count > 0) {
    rows.push_back({"kind", report.kind});
    if (report.layout) rows.push_back({"layout", report.layout->name()});
    if (report.earliest && report.latest) {
      rows.push_back({"time", fmt::format("{} to {} ({})", zone.format(*report.earliest),
                                          zone.format(*report.latest),
                                          format_duration(*report.latest - *report.earliest))});
    }
    std::string order = grouped(report.out_of_order);
    if (report.max_lag_line) {
      order += fmt::format(", by up to {} ({})", format_duration(report.max_lag),
                           describe(*report.max_lag_line));
    }
    rows.push_back({"out of order", order});
  }
  if (report.on_other_nodes > 0)
    rows.push_back({"on unlisted nodes", grouped(report.on_other_nodes)});
  if (!report.warning.empty()) rows.push_back({"warning", report.warning});
  print_table(rows);
}

void print_list(std::string_view title, Rows rows, std::uint64_t total) {
  if (rows.empty()) return;
  rows.resize(std::min(rows.size(), most_rows));
  print_line("");
  print_line(title);
  print_table(rows, "  ");
  if (total > rows.size()) {
    print_line(
        fmt::format("  and {} more; --json has a longer list", grouped(total - rows.size())));
  }
}

Rows node_rows(std::vector<AuditReport::Node> nodes) {
  std::sort(nodes.begin(), nodes.end(), [](const auto& left, const auto& right) {
    return left.count != right.count ? left.count > right.count : left.node < right.node;
  });
  Rows rows;
  for (const auto& [node, count] : nodes) {
    rows.push_back({fmt::format("node {}", node), grouped(count)});
  }
  return rows;
}

Rows repeat_rows(const std::vector<AuditReport::Repeat>& repeats, const Zone& zone) {
  Rows rows;
  for (const AuditReport::Repeat& repeat : repeats) {
    auto& row = rows.emplace_back(std::vector{repeat.id, counted(repeat.occurrences, "time")});
    if (repeat.node) row.push_back(fmt::format("node {}", *repeat.node));
    if (repeat.time) row.push_back(zone.format(*repeat.time));
    std::vector<std::string> lines;
    lines.reserve(repeat.lines.size() + 1);
    for (const AuditReport::Line& line : repeat.lines) lines.push_back(describe(line));
    if (repeat.occurrences > lines.size()) lines.emplace_back("...");
    row.push_back("at " + join(lines, ", "));
  }
  return rows;
}

void print_for_people(const AuditReport& report, const Zone& zone) {
  print_summary(report, zone);
  print_list("IDs per node", node_rows(report.nodes), report.nodes.size());
  print_list("Repeated IDs", repeat_rows(report.repeats, zone), report.repeated);
  Rows invalid;
  for (const auto& [line, input, error] : report.invalid_lines) {
    invalid.push_back({describe(line), in_quotes(input) + ": " + error});
  }
  print_list("Lines that are no ID", invalid, report.invalid);
}

JsonWriter json_at(const AuditReport::Line& line) {
  return JsonWriter().text("file", line.file).number("line", line.number);
}

std::string repeat_json(const AuditReport::Repeat& repeat, const Zone& zone) {
  JsonWriter json;
  json.text("id", repeat.id).number("occurrences", repeat.occurrences);
  if (repeat.time) json.text("time", zone.format(*repeat.time));
  if (repeat.node) json.number("node", *repeat.node);
  const auto line_json = [](const AuditReport::Line& line) { return json_at(line).str(); };
  return json.raw("places", json_array_of(repeat.lines, line_json)).str();
}

std::string invalid_json(const AuditReport::Invalid& invalid) {
  return json_at(invalid.line).text("input", invalid.input).text("error", invalid.error).str();
}

std::string node_json(const AuditReport::Node& node) {
  return JsonWriter().number("node", node.node).number("count", node.count).str();
}

std::string to_json(const AuditReport& report, const Zone& zone) {
  JsonWriter json;
  json.number("count", report.count).number("duplicates", report.duplicates);
  json.number("invalid", report.invalid).number("repeated_ids", report.repeated);
  if (report.count > 0) {
    json.text("kind", report.kind);
    if (report.layout) json.text("layout", report.layout->name());
    json.text("lowest", report.lowest).text("highest", report.highest);
  }
  if (report.earliest && report.latest) {
    json.text("earliest", zone.format(*report.earliest))
        .text("latest", zone.format(*report.latest));
    json.number("span_ms", (*report.latest - *report.earliest).count());
  }
  json.number("out_of_order", report.out_of_order).number("max_lag_ms", report.max_lag.count());
  if (report.max_lag_line) json.raw("max_lag_at", json_at(*report.max_lag_line).str());
  json.raw("nodes", json_array_of(report.nodes, node_json));
  if (report.on_other_nodes > 0) json.number("on_other_nodes", report.on_other_nodes);
  json.raw("repeats", json_array_of(report.repeats, [&zone](const auto& repeat) {
             return repeat_json(repeat, zone);
           }));
  json.raw("invalid_lines", json_array_of(report.invalid_lines, invalid_json));
  json.number("spilled_bytes", report.spilled_bytes);
  if (!report.warning.empty()) json.text("warning", report.warning);
  return json.str();
}

AuditReport audit_files(const std::vector<std::string>& paths, Arguments& arguments) {
  std::optional<Progress> progress;
  AuditOptions options;
  options.memory = memory_limit(arguments, default_memory);
  options.numbers = number_text(arguments);
  options.temp_folder = temp_folder(arguments);
  options.find_layout = [&arguments] { return chosen_layout(arguments).layout; };
  for (const Flag& flag : layout_flags()) {
    // A wrong layout flag is reported even if no ID in the input needs a layout.
    if (!options.layout && arguments.has_flag(flag.name)) options.layout = options.find_layout();
  }
  options.progress = [&progress](std::uint64_t done) { progress->update(done); };
  for (const std::string& path : paths) InputFile::check(path);
  Audit audit(options);
  progress.emplace("IDs read", std::nullopt, false);
  std::string rounded;
  for (const std::string& path : paths) {
    InputFile file(path);
    if (file.is_terminal()) note("reading IDs from the terminal; end them with Ctrl-D");
    IdReader reader = id_reader(file, arguments);
    audit.read(reader);
    if (reader.seems_rounded()) rounded = printable(reader.name());
  }
  progress.emplace("IDs compared", audit.count(), false);
  AuditReport report = audit.finish();
  if (!rounded.empty()) {
    report.warning = "most IDs in " + rounded +
                     " end in zeros after 15 digits, so a spreadsheet may have rounded them; "
                     "export them again as text" +
                     (report.warning.empty() ? "" : ". " + report.warning);
  }
  return report;
}

int run(Arguments& arguments) {
  if (arguments.operands.empty()) arguments.operands.emplace_back("-");
  const Zone zone = chosen_zone(arguments);
  const AuditReport report = audit_files(arguments.operands, arguments);
  if (arguments.has("json")) {
    print_line(to_json(report, zone));
  } else {
    print_for_people(report, zone);
  }
  return report.duplicates > 0 || report.invalid > 0 ? exit_failed : exit_done;
}

}  // namespace

Command audit_command() {
  return {"audit",
          "Find repeated IDs in files, and report nodes, times and order",
          reading_flags() + spilling_flags(default_memory) + layout_flags() +
              std::vector{number_text_flag(), zone_flag(), json_flag()},
          R"(The exit status is 1 if an ID is repeated or a line is no ID.

Examples:
  oncely new -n 100000 | oncely audit
  (echo id; oncely new -n 5) | oncely audit --column id --json)",
          run,
          {"FILE...",
           "Lists, CSV, TSV, psql or mysql tables, or JSON lines; none or - is standard input"}};
}

}  // namespace oncely::cli
