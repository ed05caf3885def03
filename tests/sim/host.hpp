#pragma once

#include "sim/world.hpp"
#include "time/now.hpp"

namespace oncely::sim {

/// A machine's two clocks. Each runs at a rate, in thousandths of true time's.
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

  /// Both clocks jump ahead, which no comparison between them can show.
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

  bool steady = false;  ///< No fault strikes its clocks.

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
