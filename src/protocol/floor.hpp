#pragma once

// The floor keeps IDs unique when a store loses writes that it had acknowledged.
//
// No grant reaches beyond the store's clock by more than the lease, `max-drift` and the clock
// tolerance. So the first process that sees a new incarnation of the store knows a time that no
// lost grant reaches, and records that time as the floor. Nothing is granted in an incarnation
// until its floor is recorded, and no node is claimed before the floor has passed.

#include <oncely/result.hpp>

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "protocol/messages.hpp"
#include "protocol/records.hpp"

namespace oncely {

struct Floor {
  static constexpr std::string_view key = "floor";

  std::string identity;       ///< The identity of the namespace that the floor belongs to.
  Incarnation incarnation{};  ///< The store's incarnation as it was last seen.
  std::string loss{};         ///< A fresh token for each loss. It is empty before the first loss.
  WallTime lost{};            ///< When the last loss was recorded, by the store's clock.
  std::int64_t order = 0;     ///< Each later loss has a higher order, even if the clock went back.
  WallTime time{};            ///< The floor itself, a time that no lost grant reaches.
  bool lossless = false;      ///< The operator has declared that a promotion loses no writes.
  /// A loss is recorded in two writes, and this is true between them. The first write stores the
  /// loss's token, and the second its times. A single write could be delayed, and then land with an
  /// outdated floor on a later server that shows the same incarnation. The second of two writes can
  /// match only on the server that took the first.
  bool pending = false;
  /// How far beyond the store's clock `time` was set. The lease may have changed since.
  std::chrono::milliseconds distance{};
};

inline const char* failover_name(const Floor& floor) {
  return floor.lossless ? "lossless" : "lossy";
}

std::string encode(const Floor& floor);
Result<Floor> decode_floor(std::string_view bytes, const NamespaceLocation& location);

/// Returns how far beyond `clock`, the store's time, a floor is set. That is as far as any grant
/// reaches, under the present lease or a former one, plus twice the tolerance, to allow for the
/// clocks of both the old server and the new server.
std::chrono::milliseconds floor_distance(const Namespace& space, WallTime clock);

/// Returns the longest that a claim waits for `floor` if every clock is within the tolerance.
std::chrono::milliseconds longest_floor_wait(const Namespace& space, const Floor& floor);

/// Returns `floor` raised for a loss that was noticed when the store's clock said `clock`.
Floor raised(Floor floor, const Namespace& space, WallTime clock);

/// Notices a store's losses for one process, by comparing each read with the record `floor`.
class FloorCheck {
 public:
  struct Verdict {
    Floor floor;  ///< The floor for the snapshot's incarnation, even if it is not yet recorded.
    /// If this is set, the stored records are outdated. The caller must send this write once, and
    /// then read again whatever its outcome.
    std::optional<Write> write;
    bool needs_clock = false;  ///< `write` should be based on a reading of the store's clock.
  };

  /// Holds what a check has learnt that a loss can erase from the store. A client's receipt keeps
  /// it.
  struct Memory {
    std::string loss;  ///< The last loss that it saw, and that loss's order.
    std::int64_t order = 0;
    WallTime changed;  ///< The last change of the namespace that it saw, and the reach since then.
    std::chrono::milliseconds reach{};
  };

  /// Returns nothing before the first check that needed no write.
  [[nodiscard]] std::optional<Memory> memory() const;
  /// Continues where another FloorCheck of `space` left off. Call it before the first check.
  void recall(const Memory& memory, const Namespace& space);

  /// Checks the floor against a reply. `snapshot` must come from a read of the namespace and then
  /// the floor. `host_clock` is used in place of the store's clock if the store does not tell it.
  Result<Verdict> check(const Snapshot& snapshot, const NamespaceLocation& location,
                        WallTime host_clock, const FreshToken& fresh_token);

  /// Returns whether a write's reply comes from the incarnation and server of the last check that
  /// needed no write. If it does not, a loss may have gone unnoticed, so the write grants nothing.
  [[nodiscard]] bool covers(const StoreState& reply) const;

  /// Makes the next check raise the floor, because the caller has proof of a hidden loss.
  void witness_loss() { witnessed_ = true; }

  /// Returns the floor of the last check that needed no write. There must have been such a check.
  [[nodiscard]] const Floor& floor() const { return known_.value(); }

 private:
  [[nodiscard]] bool misses_a_known_loss(const std::optional<Floor>& stored,
                                         const Incarnation& now) const;
  [[nodiscard]] const Namespace& with_longest_grants(const Namespace& stored, WallTime clock) const;

  std::optional<Namespace> newest_;  // The namespace with the latest change that any check saw.
  std::optional<Floor> known_;
  std::optional<StoreState> checked_;
  bool witnessed_ = false;
};

}  // namespace oncely
