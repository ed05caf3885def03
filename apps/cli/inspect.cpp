#include <fmt/core.h>

#include <filesystem>
#include <utility>

#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/reading.hpp"
#include "cli/tracer.hpp"
#include "kinds/catalogue.hpp"
#include "kinds/inspection.hpp"
#include "kinds/spellings.hpp"
#include "text/strings.hpp"
#include "time/times.hpp"

namespace oncely::cli {
namespace {

std::string age(WallTime time, WallTime now) {
  return time <= now ? format_duration(now - time) + " ago" : "in " + format_duration(time - now);
}

void print_for_people(const Inspection& inspection, const Zone& zone, WallTime now) {
  Rows rows;
  if (lower(inspection.id) != lower(trim(inspection.input))) rows.push_back({"id", inspection.id});
  if (!inspection.read_as.empty()) rows.push_back({"read as", inspection.read_as});
  rows.push_back({"kind", inspection.kind});
  if (inspection.layout) rows.push_back({"layout", inspection.layout->name()});
  if (const auto time = inspection.time) {
    rows.push_back({"time", fmt::format("{} ({})", zone.format(*time), age(*time, now))});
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
  if (!inspection.fits.empty())
    rows.push_back({"try", "--layout " + join(inspection.fits, ", or --layout ")});
  print_anatomy(printable(trim(inspection.input)), rows, inspection.fields);
}

class Inspector {
 public:
  explicit Inspector(Arguments& arguments)
      : arguments_(arguments),
        zone_(chosen_zone(arguments)),
        numbers_(number_text(arguments)),
        json_(arguments.has("json")) {}

  /// Returns false if the text is no ID. An operand has the line 0. `arrival` is as for Tracer.
  bool show(const IdText& item, std::uint64_t arrival = 0) {
    const auto& [text, line, problem, time_cell] = item;
    Inspection inspection = look_up(text, arrival);
    if (!problem.empty()) inspection.error = Error(ErrorCode::invalid_id, std::string(problem));
    if (inspection.error) status_ = exit_failed;
    if (json_) {
      print_line(to_json(inspection, zone_));
    } else if (inspection.error) {
      refuse(text, line, inspection);
    } else {
      for (const Inspection* reading : inspection.readings()) {
        if (reading->error) {
          refuse(reading->input, line, *reading);
          continue;
        }
        if (std::exchange(shown_, true)) print_line("");
        print_for_people(*reading, zone_, os::wall_now());
      }
    }
    return !inspection.error;
  }

  [[nodiscard]] int status() const { return status_; }

 private:
  static void refuse(std::string_view text, std::uint64_t line, const Inspection& inspection) {
    flush_output();
    note(fmt::format("{}{} is no ID: {}{}", line > 0 ? fmt::format("stdin:{}: ", line) : "",
                     in_quotes(text), inspection.error.value().message(),
                     inspection.fits.empty() ? "" : "; choose one with --layout"));
  }

  Inspection look_up(std::string_view text, std::uint64_t arrival) {
    if (!source_) {
      // An ID that needs no layout is shown without reading a registry.
      const auto found = read_id(cleaned(text));
      if (found && !found->format->uses_layout) return inspect(text, {Layout(), os::wall_now()});
      source_ = choose_layout_and_tracer(arguments_);
    }
    Inspection inspection = inspect(text, {source_->layout, os::wall_now(), numbers_});
    for (Inspection* reading : inspection.readings()) {
      if (source_->tracer && reading->origin)
        reading->trace = source_->tracer->trace(*reading->origin, arrival);
    }
    return inspection;
  }

  Arguments& arguments_;
  Zone zone_;
  std::optional<NumberText> numbers_;
  std::optional<LayoutAndTracer> source_;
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
      layout_flags() + reading_flags() + std::vector{number_text_flag(), zone_flag(), json_flag()},
      R"(An ID may be in hex, base32 or base64, have a prefix, or stand inside a link or other text.
Where a text can be read in two ways, both are shown.

With a registry, it also names the process that minted an ID, or says why that is unknown.
With --layout as well, it decodes even while the registry is down.

Examples:
  oncely inspect 1541815603606036480 --layout twitter
  oncely inspect 017f22e2-79b0-7cc3-98c4-dc0c0c07398f 01ARZ3NDEKTSV4RRFFQ69G5FAV
  oncely inspect https://example.com/someone/status/1567881733600600065 --layout twitter
  oncely new -n 2 | oncely inspect --json
  oncely new | oncely inspect --registry local)",
      run,
      {"ID...", "With none, IDs are read from standard input"}};
}

}  // namespace oncely::cli
