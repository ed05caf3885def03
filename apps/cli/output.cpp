#include "cli/output.hpp"

#include <oncely/error.hpp>

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdio>
#include <mutex>

#include "cli/signals.hpp"
#include "os/host.hpp"
#include "text/strings.hpp"
#include "time/times.hpp"

namespace oncely::cli {
namespace {

using namespace std::chrono_literals;

std::string buffer;
// A pipe takes up to PIPE_BUF bytes whole or not at all, so neither a signal nor another writer can
// cut an ID in two. That matters because half an ID would look like a whole one.
std::size_t chunk_size = PIPE_BUF;

std::mutex stderr_mutex;
std::string last_note;
bool progress_shown = false;

void write_stderr(std::string_view text) {
  static_cast<void>(std::fwrite(text.data(), 1, text.size(), stderr));
}

void clear_progress() {
  if (std::exchange(progress_shown, false)) write_stderr("\r\033[K");
}

}  // namespace

void guard_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // A closed stream gets /dev/null, opened in the wrong direction so that using it still fails.
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
  struct stat status{};
  if (fstat(STDOUT_FILENO, &status) == 0 && S_ISREG(status.st_mode)) chunk_size = 1 << 16;
}

void print_line(std::string_view line) {
  if (buffer.size() + line.size() >= chunk_size) flush_output();
  buffer.append(line).push_back('\n');
}

void print_lines(std::string_view text) {
  while (text.ends_with('\n')) text.remove_suffix(1);
  for (const std::string_view line : split(text, '\n')) print_line(line);
}

void flush_output() {
  while (!buffer.empty()) {
    const ssize_t count = write(STDOUT_FILENO, buffer.data(), buffer.size());
    const int failure = errno;
    if (count >= 0) {
      buffer.erase(0, static_cast<std::size_t>(count));
      continue;
    }
    if (failure == EPIPE) request_stop(SIGPIPE);
    if (!stop_requested() && (failure == EAGAIN || failure == EINTR)) {
      pollfd out{STDOUT_FILENO, POLLOUT, 0};
      poll(&out, 1, 100);
      continue;
    }
    buffer.clear();
    if (stop_requested()) throw Interrupted();
    Error(ErrorCode::system, "cannot write to standard output: " + os::system_message(failure) +
                                 "; the output is incomplete, and its last line may be cut short")
        .raise();
  }
}

void print_bytes(std::string_view bytes) {
  buffer.append(bytes);
  flush_output();
}

void print_table(const Rows& rows, std::string_view indent) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i + 1 < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const auto& row : rows) {
    std::string line(indent);
    for (std::size_t i = 0; i < row.size(); ++i) line += fmt::format("{:{}}  ", row[i], widths[i]);
    line.erase(line.find_last_not_of(' ') + 1);
    print_line(line);
  }
}

void print_anatomy(std::string_view title, const Rows& facts,
                   const std::vector<Inspection::Field>& fields) {
  print_line(title);
  print_table(facts, "  ");
  print_line("");
  constexpr std::size_t bits_per_line = 64;
  Rows rows(2);
  std::size_t used = 0;
  for (const Inspection::Field& field : fields) {
    for (std::size_t at = 0; at < field.bits.size();) {
      if (used == bits_per_line) {
        print_table(rows, "  ");
        rows.assign(2, {});
        used = 0;
      }
      const std::string piece = field.bits.substr(at, bits_per_line - used);
      const std::string label =
          at == 0 ? fmt::format("{}:{}", field.name, field.bits.size()) : "...";
      rows[0].push_back(piece);
      rows[1].push_back(field.name.empty() ? "" : label);
      at += piece.size();
      used += piece.size();
    }
  }
  print_table(rows, "  ");
}

JsonWriter json_about(const NamespaceLocation& location) {
  return JsonWriter().text("registry", location.registry).text("namespace", location.name);
}

void note(std::string_view message) {
  const std::lock_guard lock(stderr_mutex);
  clear_progress();
  last_note = message;
  write_stderr(fmt::format("oncely: {}\n", message));
}

void report_failure(std::string_view message) noexcept {
  try {
    flush_output();
  } catch (...) {  // NOLINT(bugprone-empty-catch): the first failure is the one to report
  }
  const std::lock_guard lock(stderr_mutex);
  if (last_note == message) return;
  clear_progress();
  write_stderr("oncely: ");
  write_stderr(message);
  write_stderr("\n");
}

Progress::Progress(std::string unit, std::optional<std::uint64_t> total, bool results_follow)
    : unit_(std::move(unit)),
      total_(total),
      wanted_(isatty(STDERR_FILENO) == 1 && (!results_follow || isatty(STDOUT_FILENO) != 1)) {}

Progress::~Progress() {
  const std::lock_guard lock(stderr_mutex);
  clear_progress();
}

void Progress::update(std::uint64_t done) {
  if (!wanted_ || done == 0) return;
  const Clock::time_point now = Clock::now();
  if (now < next_) return;
  next_ = now + 200ms;
  const double rate =
      static_cast<double>(done) / std::chrono::duration<double>(now - start_).count();
  std::string line = fmt::format("{} {}, {} a second", grouped(done), unit_,
                                 grouped(static_cast<std::uint64_t>(rate)));
  if (total_ && *total_ >= done) {
    const double left_ms = std::min(static_cast<double>(*total_ - done) / rate * 1000, 1e18);
    line += fmt::format(
        ", {:.0f}%, {} left", 100 * static_cast<double>(done) / static_cast<double>(*total_),
        format_duration(std::chrono::milliseconds(static_cast<std::int64_t>(left_ms))));
  }
  const std::lock_guard lock(stderr_mutex);
  progress_shown = true;
  write_stderr("\r" + line + "\033[K");
}

}  // namespace oncely::cli
