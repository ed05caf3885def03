#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "protocol/lease.hpp"
#include "registry/service_client.hpp"
#include "snowflake/config.hpp"

namespace oncely {

/// A keeper gets its grants from a source, which is a state machine and its connection. Only the
/// keeper's turns use it.
class GrantSource {
 public:
  /// Asks the keeper to call `call`.
  struct Call {};

  struct Actions {
    std::optional<Grant> open;
    std::optional<Grant> extend;
    std::variant<Sleep, Call, Stop> next;
    std::vector<Event> events;
  };

  /// What a source needs from its keeper.
  struct Context {
    const SnowflakeConfig& config;
    std::function<bool()> give_up;       ///< It returns true once `close` has run out of time.
    std::function<Tick()> first_unused;  ///< It returns the tick after the last one minted in.
  };

  GrantSource() = default;
  GrantSource(const GrantSource&) = delete;
  GrantSource& operator=(const GrantSource&) = delete;
  virtual ~GrantSource() = default;

  // Each of these three calls takes one step of the state machine.
  virtual Actions wake() = 0;
  virtual Actions seal(Lease::Sealed sealed) = 0;
  /// Makes the call that the last step asked for, and waits for its outcome.
  virtual Actions call() = 0;

  /// Moves to a namespace that has replaced the source's, where that is safe, and then replaces the
  /// step's `events`. Call it only during a Sleep.
  virtual void follow_namespace(std::vector<Event>& /*events*/) {}

  /// Does work that only serves operators, after a step whose grant has been applied. `closing`
  /// says that the word is sealed.
  virtual std::vector<Event> do_chores(bool /*closing*/) { return {}; }

  [[nodiscard]] virtual const Lease::Status& status() const = 0;
  /// Returns the share of the registry's quota that is in use, if that is known.
  [[nodiscard]] virtual std::optional<double> space_used() const { return std::nullopt; }

 protected:
  /// Converts the actions of a state machine, in which anything but a Sleep or a Stop is a call.
  static Actions actions_from(auto& done) {
    Actions actions{done.open, done.extend, Call{}, std::move(done.events)};
    if (const auto* sleep = std::get_if<Sleep>(&done.next)) actions.next = *sleep;
    if (std::holds_alternative<Stop>(done.next)) actions.next = Stop{};
    return actions;
  }
};

/// Runs a Lease on a registry.
std::unique_ptr<GrantSource> registry_source(GrantSource::Context context,
                                             std::shared_ptr<Registry> registry);

/// Runs a ClientLease on the service.
std::unique_ptr<GrantSource> service_source(GrantSource::Context context,
                                            std::shared_ptr<ServiceClient> service);

}  // namespace oncely
