#pragma once

#include "sim/worker.hpp"

namespace oncely::sim {

/// The part of a run that differs between Snowflake IDs and tickets. Creating a service fills
/// `Stage::stores`.
class Service {
 public:
  Service() = default;
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  virtual ~Service() = default;

  /// Starts a worker. `parent` is the worker that forked it, or null.
  virtual std::unique_ptr<Worker> spawn(Host& host, std::string name, const Worker* parent) = 0;

  /// Returns how long a snapshot of `worker` must sleep in order to wake after its grant's end.
  [[nodiscard]] virtual Span grant_left(const Worker& /*worker*/) const { return {}; }
  /// Returns a snapshot of `worker` that wakes on `host`, or null if this kind of generator is
  /// never safe to copy. An `early` snapshot wakes inside its grant.
  virtual std::unique_ptr<Worker> copy(const Worker& /*worker*/, Host& /*host*/,
                                       const std::string& /*name*/, bool /*early*/) {
    return nullptr;
  }

  /// Throws any Violation that was held back until the end of the run.
  virtual void finish() const {}

  /// Does what the operator must still do some time after `store` has lost writes.
  virtual void follow_up(Store& store) = 0;

  /// Returns how long `workers` workers may take to mint one after the other, if the faults have
  /// stopped and no thread oversleeps.
  [[nodiscard]] virtual Span time_to_serve(int workers) const = 0;
};

std::unique_ptr<Service> snowflake_service(Stage& stage);
std::unique_ptr<Service> ticket_service(Stage& stage);

}  // namespace oncely::sim
