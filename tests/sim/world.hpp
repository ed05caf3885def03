#pragma once

// The world holds true time, the queue of steps and the trace. All chance comes from one seed.

#include <fmt/core.h>

#include <oncely/time.hpp>

#include <functional>
#include <string>
#include <vector>

#include "sim/dice.hpp"
#include "sim/totals.hpp"

namespace oncely::sim {

/// Thrown when a check fails.
struct Violation {
  std::string check;
  std::string detail;
};

/// A process whose steps can be paused or ended.
struct Actor {
  std::string name;
  bool dead = false;
  Span paused_until{};
  /// The manual tells an operator that a change holds only once the replicas have it. So no loss
  /// undoes this actor's write of a namespace, or any write that came before its read of all
  /// records.
  bool awaits_replicas = false;
};

class World {
 public:
  /// The true time at which every run starts: 2030-01-01.
  static constexpr WallTime origin{std::chrono::milliseconds(1'893'456'000'000)};

  World(std::uint64_t seed, bool tracing, Totals& totals)
      : dice(seed), tracing_(tracing), totals_(totals) {}

  [[nodiscard]] Span now() const { return now_; }
  [[nodiscard]] WallTime true_time() const {
    return origin + std::chrono::floor<std::chrono::milliseconds>(now_);
  }

  /// Schedules `step`. If it has an actor, the step waits while that actor is paused, and is
  /// dropped if the actor has died.
  void after(Span delay, const Actor* actor, std::function<void()> step);
  /// Takes the next step. Returns false if no step is due before `limit`.
  bool advance(Span limit);

  void count(Tally what, std::uint64_t more = 1) {
    totals_[static_cast<std::size_t>(what)] += more;
  }

  template <typename... Values>
  void note(std::string_view who, fmt::format_string<const Values&...> text,
            const Values&... values) const {
    if (tracing_) print(who, fmt::vformat(text, fmt::make_format_args(values...)));
  }

  /// Returns a source of fresh tokens that, like the kernel's, is not copied by a snapshot.
  std::function<std::string()> kernel() {
    return [this] { return std::to_string(dice.next()); };
  }

  Dice dice;

 private:
  struct Entry {
    Span at;
    // This also breaks ties, so that every standard library gives the same order.
    std::size_t step;

    bool operator<(const Entry& other) const {
      return at != other.at ? at > other.at : step > other.step;
    }
  };

  struct Step {
    const Actor* actor;
    std::function<void()> run;
  };

  void print(std::string_view who, std::string_view text) const;

  bool tracing_;
  Totals& totals_;
  Span now_{};
  std::vector<Entry> queue_;
  std::vector<Step> steps_;
};

inline double seconds(Span span) { return std::chrono::duration<double>(span).count(); }

}  // namespace oncely::sim
