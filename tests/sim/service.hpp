#pragma once

#include "sim/worker.hpp"

namespace oncely::sim {

/// What differs between Snowflake and tickets. Creating one fills `Stage::stores`.
class Service {
 public:
  Service() = default;
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  virtual ~Service() = default;

  /// `parent` is the worker that forked, if one did.
  virtual std::unique_ptr<Worker> spawn(Host& host, std::string name, const Worker* parent) = 0;

  /// How long from now until a snapshot of `worker` would wake after its grant's end.
  [[nodiscard]] virtual Span grant_left(const Worker& /*worker*/) const { return {}; }
  /// A snapshot of `worker` that wakes on `host`, or null if snapshots of it are not safe at all.
  /// If it is `early`, it wakes inside its grant.
  virtual std::unique_ptr<Worker> copy(const Worker& /*worker*/, Host& /*host*/,
                                       const std::string& /*name*/, bool /*early*/) {
    return nullptr;
  }

  /// Throws what is left to report at the end of a run.
  virtual void finish() const {}

  /// What the operator has left to do some time after a loss.
  virtual void follow_up(Store& store) = 0;

  /// How long from now it may take `workers` workers to mint one after the other, if the faults
  /// have stopped and nobody oversleeps.
  [[nodiscard]] virtual Span time_to_serve(int workers) const = 0;
};

std::unique_ptr<Service> snowflake_service(Stage& stage);
std::unique_ptr<Service> ticket_service(Stage& stage);

}  // namespace oncely::sim
