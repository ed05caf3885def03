#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>

#include "admin/tracing.hpp"
#include "cli/command.hpp"
#include "time/now.hpp"

namespace oncely::cli {

/// Looks up the holders of a stream of IDs, with few reads of the registry.
class Tracer {
 public:
  /// If `registry` is an error, that error is the reason why every holder is unknown.
  Tracer(Result<std::unique_ptr<Registry>> registry, std::chrono::milliseconds timeout)
      : registry_(std::move(registry)), timeout_(timeout) {}

  /// `arrival` must rise whenever more input arrives. A read of the registry then serves every ID
  /// that came before it, while a later ID may have been minted by a later holder.
  Trace trace(const Origin& origin, std::uint64_t arrival);

  /// Leaves the registry alone for 30 s, so that its timeout is not spent on every ID.
  void note_failure(const Error& failure);

  /// How often it has read the registry.
  [[nodiscard]] std::uint64_t reads() const { return reads_; }

 private:
  struct Answer {
    History history;
    std::uint64_t arrival = 0;
  };

  [[nodiscard]] const Answer* answer_for(std::uint32_t node) const;
  Result<void> read(std::uint32_t node, std::uint64_t arrival);

  Result<std::unique_ptr<Registry>> registry_;
  std::chrono::milliseconds timeout_;
  std::map<std::uint32_t, Answer> by_node_;
  std::optional<Answer> every_node_;  // It is older than any answer in `by_node_`.
  std::optional<Error> failure_;
  BootTime retry_at_{};
  std::uint64_t reads_ = 0;
};

struct LayoutAndTracer {
  Layout layout;
  std::optional<Tracer> tracer;  ///< It is set if the user named a registry.
};

LayoutAndTracer choose_layout_and_tracer(Arguments& arguments);

}  // namespace oncely::cli
