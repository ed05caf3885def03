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

  /// What the operator has left to do some time after `registry recover`.
  virtual void follow_up(Store& store) = 0;

  /// How long from now it may take `workers` workers to mint one after the other, if the faults
  /// have stopped and nobody oversleeps.
  [[nodiscard]] virtual Span time_to_serve(int workers) const = 0;
};

std::unique_ptr<Service> snowflake_service(Stage& stage);
std::unique_ptr<Service> ticket_service(Stage& stage);

}  // namespace oncely::sim
