#include <fmt/core.h>

#include <filesystem>
#include <utility>

#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/reading.hpp"
#include "cli/tracer.hpp"
#include "kinds/inspection.hpp"
#include "text/strings.hpp"
#include "time/times.hpp"

namespace oncely::cli {
namespace {

std::string age(WallTime time, WallTime now) {
  return time <= now ? format_duration(now - time) + " ago" : "in " + format_duration(time - now);
}

void print_for_people(const Inspection& inspection, WallTime now) {
  Rows rows{{"kind", inspection.kind}};
  if (inspection.layout) rows.push_back({"layout", inspection.layout->name()});
  if (const auto time = inspection.time) {
    rows.push_back({"time", fmt::format("{} ({})", format_time(*time), age(*time, now))});
    rows.push_back({"unix_ms", std::to_string(time->time_since_epoch().count())});
  }
  for (const auto& [name, value] : inspection.numbers)
    rows.push_back({name, std::to_string(value)});
  for (const auto& [name, value] : inspection.words) rows.push_back({name, value});
  if (const auto& trace = inspection.trace; trace && trace->tenure) {
    const Tenure& tenure = *trace->tenure;
    rows.push_back({"holder", describe(tenure.holder) + (tenure.released() ? " (released)" : "")});
  } else if (trace) {
    rows.push_back({"holder", "unknown: " + trace->why_unknown});
  }
  rows.push_back({"hex", inspection.hex});
  if (!inspection.warning.empty()) rows.push_back({"warning", inspection.warning});
  print_anatomy(trim(inspection.input), rows, inspection.fields);
}

class Inspector {
 public:
  explicit Inspector(Arguments& arguments) : arguments_(arguments), json_(arguments.has("json")) {}

  /// Returns false if the text is no ID. An operand has the line 0. `arrival` is as for Tracer.
  bool show(const IdText& item, std::uint64_t arrival = 0) {
    const auto& [text, line, problem, time_cell] = item;
    Inspection inspection = look_up(text, arrival);
    if (!problem.empty()) inspection.error = Error(ErrorCode::invalid_id, std::string(problem));
    if (inspection.error) status_ = exit_failed;
    if (json_) {
      print_line(to_json(inspection));
    } else if (inspection.error) {
      flush_output();
      note(fmt::format("{}{} is no ID: {}", line > 0 ? fmt::format("stdin:{}: ", line) : "",
                       in_quotes(text), inspection.error->message()));
    } else {
      if (std::exchange(shown_, true)) print_line("");
      print_for_people(inspection, os::wall_now());
    }
    return !inspection.error;
  }

  [[nodiscard]] int status() const { return status_; }

 private:
  Inspection look_up(std::string_view text, std::uint64_t arrival) {
    if (!layout_) {
      // An ID that needs no layout is shown without reading a registry.
      Inspection wide = inspect(text, Layout(), os::wall_now());
      if (!wide.error && !wide.layout) return wide;
      choose_layout_and_registry();
    }
    Inspection inspection = inspect(text, layout_.value(), os::wall_now());
    if (tracer_ && inspection.origin)
      inspection.trace = tracer_->trace(*inspection.origin, arrival);
    return inspection;
  }

  void choose_layout_and_registry() {
    if (names_registry(arguments_)) {
      tracer_.emplace(without_throwing([this]() -> Result<std::unique_ptr<Registry>> {
                        return chosen_registry(arguments_);
                      }),
                      registry_timeout(arguments_));
    }
    // With --layout, the registry serves only to name holders, so no failure of it stops decoding.
    if (arguments_.has_flag("layout")) {
      layout_ = arguments_.get("layout", Layout::parse);
      return;
    }
    const auto [layout, outage] = chosen_layout(arguments_);
    layout_ = layout;
    if (tracer_ && outage) tracer_->note_failure(*outage);
  }

  Arguments& arguments_;
  std::optional<Layout> layout_;
  std::optional<Tracer> tracer_;
  bool json_;
  bool shown_ = false;
  int status_ = exit_done;
};

int run(Arguments& arguments) {
  refuse_reading_flags_with_operands(arguments);
  Inspector inspector(arguments);
  for (const std::string& operand : arguments.operands) {
    std::error_code unreadable;
    if (!inspector.show({operand}) && std::filesystem::is_regular_file(operand, unreadable)) {
      note("to read the IDs in that file, write: oncely inspect < " + printable(operand));
    }
  }
  if (arguments.operands.empty()) {
    InputFile input("-");
    IdReader reader = id_reader(input, arguments);
    for (IdText item; reader.next(item);) inspector.show(item, input.reads());
  }
  return inspector.status();
}

}  // namespace

Command inspect_command() {
  return {
      "inspect",
      "Show what is inside IDs",
      layout_flags() + reading_flags() + std::vector{json_flag()},
      R"(With a registry, it also names the process that minted an ID, or says why that is unknown.
With --layout as well, it decodes even while the registry is down.

Examples:
  oncely inspect 1541815603606036480 --layout twitter
  oncely inspect 017f22e2-79b0-7cc3-98c4-dc0c0c07398f 01ARZ3NDEKTSV4RRFFQ69G5FAV
  oncely new -n 2 | oncely inspect --json
  oncely new | oncely inspect --registry local)",
      run,
      {"ID...", "With none, IDs are read from standard input"}};
}

}  // namespace oncely::cli
