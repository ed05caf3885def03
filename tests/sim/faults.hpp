#pragma once

#include "sim/console.hpp"
#include "sim/crew.hpp"

namespace oncely::sim {

/// Chooses the faults of one run, and makes them strike its workers, clocks and registries.
class Faults {
 public:
  /// `storm_ends` is kept by reference, because an operator's work can prolong the storm.
  Faults(Stage& stage, Console& console, Service& service, Crew& crew, const Span& storm_ends)
      : world_(stage.world),
        dice_(stage.world.dice),
        stage_(stage),
        console_(console),
        service_(service),
        crew_(crew),
        storm_ends_(storm_ends) {}

  void choose_failovers();
  void plan_all();

  /// Returns when the last snapshot wakes.
  [[nodiscard]] Span last_wakes() const { return last_wakes_; }

 private:
  using Fault = void (Faults::*)(Worker&);

  [[nodiscard]] bool recovers() const;
  void plan(Fault fault);
  Span duration();
  Store& any_store();
  void set_clock(Worker& worker, Span error);
  void mend_clock_later(Worker& worker);
  void set_server_clock(Store& store);
  void check_floor_distance(const Store& store) const;
  void recover(Store& store);

  // Each of these is a Fault.
  void step_clock(Worker& worker);
  void drift_clock(Worker& worker);
  void freeze_clock(Worker& worker);
  void leap_clocks(Worker& worker);
  void wreck_clock(Worker& worker);
  void wreck_registry_clock(Worker& worker);
  void pause(Worker& worker);
  void suspend(Worker& worker);
  void crash(Worker& worker);
  void close(Worker& worker);
  void fork(Worker& worker);
  void take_snapshot(Worker& worker);
  void restart_registry(Worker& worker);
  void fail_over_at_a_takeover(Worker& worker);
  void fail_over(Worker& worker);
  void cut_off_registry(Worker& worker);
  void restore(Worker& worker);

  World& world_;
  Dice& dice_;
  Stage& stage_;
  Console& console_;
  Service& service_;
  Crew& crew_;
  const Span& storm_ends_;
  bool lossless_ = false;
  bool true_boot_clocks_ = false;
  Span server_clocks_{};  // How far each server's clock may be from true time.
  Span last_wakes_{};
};

}  // namespace oncely::sim
