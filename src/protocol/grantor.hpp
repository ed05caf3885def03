#pragma once

// A grantor answers one request of a client, by running the state machine that an embedded
// generator runs: a Lease for a grant, or a Refill for a block. It does no I/O and reads no clock.
// It lives for that request alone, so every reply stands on a CAS that this object saw
// acknowledged.

#include <optional>
#include <variant>
#include <vector>

#include "protocol/lease.hpp"
#include "protocol/receipt.hpp"
#include "protocol/refill.hpp"
#include "protocol/wire.hpp"

namespace oncely {

/// Makes a refusal. Where the advice in `why` is meant for the service, the refusal says so.
ServiceReply refusal_for(const Error& why);

class Grantor {
 public:
  /// Holds what the service contributes to each request.
  struct Config {
    NamespaceLocation location;
    Namespace space;
    std::optional<NodeRange> client_nodes{};  ///< See `nodes_for_clients`.
    std::uint64_t first_probe = 0;
    bool check_clock = true;
    std::uint64_t seed = 0;
    FreshToken fresh_token{};
    bool reserved_is_complete = false;
  };

  /// The first input is a Wake. Each later one answers the last `Actions::next`.
  using Input = std::variant<Wake, Result<Snapshot>, Result<Written>>;

  struct Actions {
    /// A reply ends the grantor's work. Its driver adds the nonce and the receipt.
    std::variant<Sleep, Read, Write, ServiceReply> next;
    std::vector<Event> events{};
    std::optional<Slot> replaced{};  ///< As in `Lease::Actions`.
  };

  Grantor() = default;
  Grantor(const Grantor&) = delete;
  Grantor& operator=(const Grantor&) = delete;
  virtual ~Grantor() = default;

  /// `now` is the service's own time.
  virtual Actions step(const Input& input, Now now) = 0;

  /// Makes a refusal. The driver may also call this in place of doing what `next` says.
  [[nodiscard]] virtual ServiceReply refuse(const Error& why) const { return refusal_for(why); }

  /// Returns the receipt that goes with the reply.
  [[nodiscard]] virtual Receipt receipt() const = 0;
};

/// Returns the nodes that clients may hold: those of `owned` that are in `chosen`, or else all but
/// the lowest sixty-fourth. The rest stay for the service's own and other embedded generators. If
/// no node is left, `first` is above `last`.
NodeRange nodes_for_clients(NodeRange owned, std::optional<NodeRange> chosen);

class NodeGrantor final : public Grantor {
 public:
  /// `arrived` is when the service got the request, on its boot clock.
  NodeGrantor(const Config& config, GrantRequest request, const Receipt& receipt, BootTime arrived);

  Actions step(const Input& input, Now now) override;
  [[nodiscard]] ServiceReply refuse(const Error& why) const override;
  [[nodiscard]] Receipt receipt() const override { return lease_.receipt(); }

  /// Returns whether the next call is part of a search for a new node.
  [[nodiscard]] bool claiming() const { return !request_.release && !lease_.holds_node(); }
  [[nodiscard]] const Namespace& space() const { return lease_.space(); }

 private:
  [[nodiscard]] Now client_time(Now now) const;
  [[nodiscard]] Result<void> check_client_clock(const StoreState& store, Now now) const;
  [[nodiscard]] GrantTerms terms(const Grant& grant, bool continued, BootTime renew_at) const;
  [[nodiscard]] ServiceReply refuse_for_now(BootTime retry_at, Now now) const;

  const Config config_;
  const GrantRequest request_;
  const Tick last_until_;
  const BootTime arrived_;
  Lease lease_;
  BootTime sent_{};  // When the pending call was sent.
  bool started_ = false;
  bool clock_checked_ = false;
  bool revoked_ = false;
};

class BlockGrantor final : public Grantor {
 public:
  BlockGrantor(const Config& config, const BlockRequest& request, const Receipt& receipt);

  Actions step(const Input& input, Now now) override;
  [[nodiscard]] Receipt receipt() const override { return {.drawing = drawing_}; }

 private:
  const Config config_;
  const std::string counter_;
  const std::uint64_t count_;
  std::optional<Drawing> drawing_;
  Refill refill_;
};

}  // namespace oncely
