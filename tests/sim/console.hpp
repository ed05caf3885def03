#pragma once

// The operator's commands are production code, which reads the clocks, sleeps and calls a registry
// by itself. A console gives that code the simulated world in place of the real one.

#include "admin/rewriting.hpp"
#include "sim/stage.hpp"

namespace oncely::sim {

/// Thrown through a command, as if its process were killed.
struct Interruption {};

class Console {
 public:
  /// Only one console may exist at a time.
  explicit Console(Stage& stage);
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console();

  /// Leads to `store` through the network. The world goes on while a call or a sleep lasts, so a
  /// command that uses this must not be run from one of the world's steps.
  Access access_to(Store& store);
  /// Runs `registry recover` in an instant, on a host whose clock is off by `error`.
  void recover(Store& store, Span error);
  void sleep(Span span);

  [[nodiscard]] Span boot() const { return stage_.world.now(); }
  [[nodiscard]] Span wall() const { return boot() + clock_error; }

  Span clock_error{};
  std::optional<std::uint64_t> calls_left;  ///< The command is interrupted after this many calls.
  std::vector<std::string> notes;           ///< What the commands have told the operator.
  Dice tokens{0};

 private:
  class Connection;

  Stage& stage_;
  Actor operator_{.name = "operator", .awaits_replicas = true};
};

}  // namespace oncely::sim
