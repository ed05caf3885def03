#pragma once

// Results go to stdout, in whole lines. Everything else goes to stderr.

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace oncely::cli {

/// Keeps a closed stdout from being taken by the next file that is opened, such as the registry,
/// and turns SIGPIPE and SIGXFSZ into errors that can be handled.
void guard_standard_streams();

/// Buffered. Throws Error if a write fails, and Interrupted after a signal or a closed pipe.
void print_line(std::string_view line);
void print_lines(std::string_view text);
void flush_output();

/// Prints rows with their columns aligned.
void print_table(const std::vector<std::vector<std::string>>& rows, std::string_view indent = "");

/// "oncely: ..." on stderr, from any thread.
void note(std::string_view message);

/// A `note`, unless the last one said the same. Results that are still buffered go out first.
void report_failure(std::string_view message) noexcept;

/// A line on stderr that rewrites itself, once a run has lasted a second and only on a terminal.
class Progress {
 public:
  /// With `results_follow`, stays silent if stdout is a terminal too, where they would collide.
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
