#pragma once

// Where `oncely new` gets each kind of ID.

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "cli/command.hpp"

namespace oncely::cli {

class Source {
 public:
  using Sink = std::function<void(std::string_view id)>;
  static constexpr std::size_t largest_batch = 4096;

  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  /// Hands `sink` up to `want` IDs, at most `largest_batch`, and says how many. It may give none,
  /// after a short wait. Throws Error.
  virtual std::size_t mint(std::size_t want, const Sink& sink) = 0;
};

std::unique_ptr<Source> snowflake_source(Arguments& arguments);
std::unique_ptr<Source> ticket_source(Arguments& arguments);
/// For the kind that the operand names, which is one of `wide_kinds()`.
std::unique_ptr<Source> wide_source(Arguments& arguments);

}  // namespace oncely::cli
