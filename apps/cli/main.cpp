#include <exception>

#include "cli/output.hpp"
#include "cli/parser.hpp"
#include "cli/signals.hpp"

int main(int argc, char** argv) {
  using namespace oncely;
  using namespace oncely::cli;
  int status = exit_failed;
  try {
    guard_standard_streams();
    status = run_command_line(argc, argv);
    flush_output();
  } catch (const Interrupted&) {
    status = exit_failed;
  } catch (const Error& error) {
    if (!stop_requested()) report_failure(error.message());
    status = error.code() == ErrorCode::invalid_argument ? exit_usage : exit_failed;
  } catch (const std::exception& failure) {
    report_failure(failure.what());
    status = exit_failed;
  }
  // Generators have been destroyed by now, and their nodes released.
  die_of_pending_signal();
  return status;
}
