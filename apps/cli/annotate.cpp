#include <algorithm>
#include <thread>
#include <utility>

#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/tracer.hpp"
#include "kinds/annotator.hpp"
#include "tables/input_file.hpp"
#include "tables/line_reader.hpp"
#include "text/strings.hpp"

namespace oncely::cli {
namespace {

/// The holder of a fresh ID may have changed, so each new piece of a live log costs reads of the
/// registry. This pause makes the pieces larger and the reads fewer.
constexpr std::chrono::milliseconds pause_for_registry{200};

class LogCopier {
 public:
  explicit LogCopier(Arguments& arguments) : arguments_(arguments), zone_(chosen_zone(arguments)) {}

  void copy(const std::string& path) {
    InputFile file(path);
    if (file.is_terminal()) note("reading the log from the terminal; end it with Ctrl-D");
    std::string_view piece = read(file);
    check_is_plain_text(piece, file.name()).value();
    // The program that writes the log may be the one that creates the local registry.
    if (!source_) source_ = choose_layout_and_tracer(arguments_);
    const auto& tracer = source_->tracer;
    Annotator annotator(
        source_->layout, zone_,
        tracer ? std::bind_front(&LogCopier::holder_of, this) : Annotator::HolderOf());
    for (; !piece.empty(); piece = read(file)) {
      const std::uint64_t reads = tracer ? tracer->reads() : 0;
      print_bytes(annotator.add(piece, os::wall_now()));
      if (tracer && tracer->reads() > reads && piece.size() < chunk_.size() / 2)
        std::this_thread::sleep_for(pause_for_registry);
    }
    print_bytes(annotator.finish(os::wall_now()));
  }

 private:
  std::string_view read(InputFile& file) {
    ++arrival_;
    return {chunk_.data(), file.read(chunk_)};
  }

  std::string holder_of(const Origin& origin) {
    const Trace trace = source_->tracer->trace(origin, arrival_);
    if (trace.tenure) return describe(trace.tenure->holder);
    if (!std::exchange(explained_, true)) note("a holder is unknown: " + trace.why_unknown);
    return "holder unknown";
  }

  Arguments& arguments_;
  Zone zone_;
  std::optional<LayoutAndTracer> source_;
  std::vector<char> chunk_ = std::vector<char>(std::size_t{1} << 16U);
  std::uint64_t arrival_ = 0;
  bool explained_ = false;
};

int run(Arguments& arguments) {
  if (arguments.operands.empty()) arguments.operands.emplace_back("-");
  std::ranges::for_each(arguments.operands, InputFile::check);
  LogCopier copier(arguments);
  for (const std::string& path : arguments.operands) copier.copy(path);
  return exit_done;
}

}  // namespace

Command annotate_command() {
  return {
      "annotate",
      "Copy a log, and add the time and the node after each ID",
      layout_flags() + std::vector{zone_flag()},
      R"(With a registry, it also names the process that minted each ID. It changes no other byte, and
writes as it reads, so it works behind tail -f. It leaves alone numbers that are unlikely to be IDs
of the layout, such as Unix times.

Examples:
  echo "order $(oncely new) failed" | oncely annotate --zone Europe/Berlin
  oncely new --json | oncely annotate --registry local)",
      run,
      {"FILE...", "Logs; none or - is standard input"}};
}

}  // namespace oncely::cli
