#pragma once

// The sources from which `oncely new` takes its IDs. A kind's needs decide which one is used.

#include <cstdint>
#include <memory>

#include "cli/command.hpp"
#include "kinds/catalogue.hpp"

namespace oncely::cli {

class Source {
 public:
  using Sink = IdSink;
  static constexpr std::size_t largest_batch = 4096;

  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  /// Gives `sink` up to `want` IDs and returns their number, which may be 0 after a short wait.
  /// `want` must not exceed `largest_batch`. Throws Error.
  virtual std::size_t mint(std::size_t want, const Sink& sink) = 0;
};

std::unique_ptr<Source> snowflake_source(Arguments& arguments);
std::unique_ptr<Source> ticket_source(Arguments& arguments);
/// Mints a kind that needs no registry.
std::unique_ptr<Source> wide_source(const Kind& kind, Arguments& arguments);

}  // namespace oncely::cli
