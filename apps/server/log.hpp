#pragma once

// The log has one JSON object a line, on stderr. A separate thread writes it, so that a stuck
// reader stops neither requests nor renewals. If 8,192 lines are waiting, the oldest are dropped.

#include <oncely/event.hpp>

#include <string_view>

namespace oncely::server {

/// The functions below may be called only while a Log exists.
class Log {
 public:
  Log();
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;
  /// Waits up to a second for the lines to be written.
  ~Log();
};

void log(Severity severity, std::string_view event, std::string_view message,
         std::string_view key = "", std::string_view json_value = "");

/// The line's `event` is `prefix` and then the name of the event's kind.
void log_event(const Event& event, std::string_view prefix = "");

/// Runs `work`, and returns false after logging an exception of it.
bool log_failure_of(const auto& work) {
  try {
    work();
    return true;
  } catch (const std::exception& failure) {
    log(Severity::error, "request_failed", failure.what());
    return false;
  }
}

}  // namespace oncely::server
