#pragma once

#include "sim/world.hpp"
#include "time/now.hpp"

namespace oncely::sim {

/// A machine's wall clock and boot clock. Each runs at a rate that is given in thousandths of the
/// true rate.
class Host {
 public:
  static constexpr int true_rate = 1000;

  Host(const World& world, Span uptime) : world_(world), boot_(uptime) {}

  [[nodiscard]] Now now() const {
    return {World::origin + std::chrono::floor<std::chrono::milliseconds>(wall()),
            BootTime(boot())};
  }

  /// The wall clock minus true time.
  [[nodiscard]] Span error() const { return wall() - world_.now(); }

  void set_error(Span error) {
    set_rates(wall_rate_, boot_rate_);
    wall_ = world_.now() + error;
  }

  /// Moves both clocks ahead together, so comparing them cannot reveal the jump.
  void leap(Span span) {
    set_error(error() + span);
    boot_ += span;
  }

  void set_rates(int wall_rate, int boot_rate) {
    wall_ = wall();
    boot_ = boot();
    since_ = world_.now();
    wall_rate_ = wall_rate;
    boot_rate_ = boot_rate;
  }

  bool steady = false;     ///< If true, no fault strikes this host's clocks.
  bool unchecked = false;  ///< If true, its generators run with --no-clock-check.

 private:
  [[nodiscard]] Span wall() const { return wall_ + run_at(wall_rate_); }
  [[nodiscard]] Span boot() const { return boot_ + run_at(boot_rate_); }
  [[nodiscard]] Span run_at(int rate) const { return (world_.now() - since_) * rate / true_rate; }

  const World& world_;
  Span since_{};
  Span wall_{};
  Span boot_;
  int wall_rate_ = true_rate;
  int boot_rate_ = true_rate;
};

}  // namespace oncely::sim
