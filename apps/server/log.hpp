#pragma once

// One JSON object a line on stderr. A thread of its own writes them, so that a stuck reader of the
// log stops neither a request nor a renewal. Past 8,192 waiting lines, the oldest are dropped.

#include <oncely/event.hpp>

#include <string_view>

namespace oncely::server {

/// Logging works while one exists.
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

void log_event(const Event& event);

}  // namespace oncely::server
