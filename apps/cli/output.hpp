#pragma once

// Results go to stdout, in whole lines. Everything else goes to stderr.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kinds/inspection.hpp"
#include "text/json.hpp"

namespace oncely::cli {

/// Keeps the next file that is opened, such as the registry, from taking the number of a closed
/// stdout. It also turns SIGPIPE and SIGXFSZ into errors that can be handled.
void guard_standard_streams();

/// Output is buffered. These throw Error if a write fails, and Interrupted on a signal or EPIPE.
void print_line(std::string_view line);
void print_lines(std::string_view text);
void flush_output();
/// Writes the bytes at once and as they are, whether or not they end a line.
void print_bytes(std::string_view bytes);

using Rows = std::vector<std::vector<std::string>>;
void print_table(const Rows& rows, std::string_view indent = "");

/// Prints the facts of an ID or a layout, and then its fields' bits, with names and widths below.
void print_anatomy(std::string_view title, const Rows& facts,
                   const std::vector<Inspection::Field>& fields);

/// Starts the object that a command prints about a namespace.
JsonWriter json_about(const NamespaceLocation& location);

/// Prints "oncely: " and the message on stderr. Any thread may call it.
void note(std::string_view message);

/// Flushes the buffered results, and then prints a `note` unless the last note said the same.
void report_failure(std::string_view message) noexcept;

/// Shows a line on stderr that rewrites itself, but only on a terminal and after the first second.
class Progress {
 public:
  /// With `results_follow`, it stays silent if stdout is a terminal too, where the two would mix.
  Progress(std::string unit, std::optional<std::uint64_t> total, bool results_follow);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void update(std::uint64_t done);

 private:
  using Clock = std::chrono::steady_clock;

  std::string unit_;
  std::optional<std::uint64_t> total_;
  bool wanted_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_ = start_ + std::chrono::seconds(1);
};

}  // namespace oncely::cli
