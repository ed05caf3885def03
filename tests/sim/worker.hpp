#pragma once

// A process with one generator: a background thread that runs the protocol, and minting threads.

#include <oncely/event.hpp>

#include <optional>

#include "sim/host.hpp"
#include "sim/stage.hpp"

namespace oncely::sim {

class Worker : public Actor {
 public:
  static constexpr std::size_t threads = 2;
  /// A worker that cannot mint oversleeps by up to this much. Otherwise its polling would take most
  /// of a run's time.
  static constexpr Span most_oversleep = std::chrono::seconds(3);

  Worker(Stage& stage, Host& host, std::string process_name);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  virtual ~Worker() = default;

  /// Closes the generator. Its threads go on trying for a while.
  void close();
  /// Pauses the worker, and stops the background thread's timer as well.
  void suspend(Span span);

  [[nodiscard]] Host& host() const { return host_; }
  /// Returns whether the worker uses the namespace that `store` has now.
  [[nodiscard]] virtual bool belongs_to(const Store& store) const = 0;
  /// Returns the end of the last tick that the worker has been granted.
  [[nodiscard]] virtual WallTime granted_until() const { return World::origin; }
  /// Returns whether the worker runs with --no-clock-check.
  [[nodiscard]] virtual bool unchecked() const { return false; }
  [[nodiscard]] bool running() const { return !dead && !closed_; }
  /// Returns the worker's latest error, for the report of a stuck run.
  [[nodiscard]] virtual std::string trouble() const = 0;

 protected:
  // These run on the background thread.
  virtual void on_wake() = 0;
  virtual void on_close() = 0;
  void sleep_until(BootTime until, bool in_trouble);
  void wake();
  void hear(const std::vector<Event>& events, bool rollback_possible);

  // These are the steps of a minting thread. Anything can happen between two of them.
  virtual void look(std::size_t thread) = 0;
  virtual void look_further(std::size_t thread) = 0;
  /// Returns false if the word refuses to mint.
  virtual bool plan(std::size_t thread, std::uint64_t want) = 0;
  /// Returns false if another thread changed the word first.
  virtual bool commit(std::size_t thread) = 0;
  void start_minting();

  /// Checks one ID. Call it in the order of the commits. A `shared` ID lies in a grant that twins
  /// share, so it may repeat.
  void record(std::uint64_t id, bool must_rise, bool shared = false);

  Stage& stage_;
  World& world_;
  /// Whether the worker has got a grant or a block that it asked for after the faults stopped.
  bool served_ = false;

 private:
  enum class Step : std::uint8_t { look, look_further, plan, commit };

  void set_alarm(Span delay);
  void idle(std::size_t thread);
  void run(std::size_t thread);
  bool take_step(std::size_t thread);

  Host& host_;
  bool closed_ = false;
  bool minting_ = false;
  std::array<Step, threads> steps_{};
  std::uint64_t last_id_ = 0;
  int refusals_ = 0;  // How many attempts in a row were refused.

  std::optional<Span> alarm_;  // This is set while the background thread sleeps.
  Span oversleep_{};
};

}  // namespace oncely::sim
