#pragma once

// A client lease gets its grants from the service, and not from a registry. Like a Lease, it is a
// state machine with no I/O, thread or clock read. It follows the rules in docs/wire.md.

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "protocol/lease.hpp"
#include "protocol/service_calls.hpp"
#include "protocol/wire.hpp"

namespace oncely {

class ClientLease {
 public:
  struct Config {
    NamespaceLocation location;
    Layout layout;
    std::string receipt;  ///< It names no node, and ties the generator to one namespace.
    Holder self;          ///< The host, pid, label and pinned nodes.
    std::optional<std::chrono::milliseconds> max_drift{};
    std::chrono::milliseconds timeout = Envelope::longest_wait;
    int instances = 1;  ///< How many instances of the service the driver tries in turn.
    std::uint64_t seed = 0;
    FreshToken fresh_token;
  };

  /// An input answers the last `Actions::next`, as for a Lease.
  using Input = std::variant<Wake, Result<ServiceReply>, Lease::Sealed>;

  struct Actions {
    std::optional<Grant> open;
    std::optional<Grant> extend;
    std::variant<Sleep, GrantRequest, Stop> next;
    std::vector<Event> events;
  };

  explicit ClientLease(Config config);

  /// `first_unused` is the tick after the last one in which the generator has minted.
  Actions step(const Input& input, Now now, Tick first_unused);

  [[nodiscard]] const Lease::Status& status() const { return status_; }

 private:
  void on_wake();
  void on_reply(const ServiceReply& reply);
  void on_grant(const GrantTerms& terms);
  void on_refusal(const Refusal& refusal);
  void ask();
  void fail(const Error& why, std::chrono::milliseconds least_pause = {});
  void rest_until(BootTime time);
  void report(EventKind kind, Severity severity, std::string message);

  Config config_;
  Lease::Status status_;
  Jitter jitter_;
  std::string nonce_;  // The nonce of the pending request, and when that request was sent.
  BootTime sent_{};
  BootTime wake_at_{};
  int failures_ = 0;  // The number of failures in a row.
  InstanceRound round_;
  bool sealed_ = false;
  Tick first_unused_;

  std::optional<Grant> grant_;  // The last grant, when it was asked for, and for how long it holds.
  BootTime granted_{};
  std::chrono::milliseconds valid_{};

  Now now_{};  // The time of the step in progress.
  Actions actions_;
};

}  // namespace oncely
