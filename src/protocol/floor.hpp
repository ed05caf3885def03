#pragma once

// The floor: how a namespace outlives a store that loses writes.
//
// No grant reaches further than a lease, a drift and the clock tolerance beyond the store's clock.
// So whoever first sees the store in another incarnation knows a time that no lost grant reaches,
// and records it. Nothing is granted in an incarnation until its floor is there, and no node is
// claimed below the floor.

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

  std::string identity;       ///< The namespace's.
  Incarnation incarnation{};  ///< The last one seen.
  std::string loss{};         ///< A fresh token for each loss. Empty until there is one.
  WallTime lost{};            ///< When the last loss was recorded, by the store's clock.
  std::int64_t order = 0;     ///< Higher for each later loss, even if the clock has gone back.
  WallTime time{};            ///< No lost grant reaches it.
  bool lossless = false;      ///< The operator's word that a promotion loses nothing.
  /// The loss has its token, and not yet its times. One write would not do: it could be held up,
  /// and land with an outdated floor on a later server that shows the same incarnation. The second
  /// write can match only on the server that took the first.
  bool pending = false;
};

inline const char* failover_name(const Floor& floor) {
  return floor.lossless ? "lossless" : "lossy";
}

std::string encode(const Floor& floor);
Result<Floor> decode_floor(std::string_view bytes, const NamespaceLocation& location);

/// How far the floor is set beyond the clock: as far as any grant reaches, and twice the tolerance
/// for the clocks of the old server and the new one.
std::chrono::milliseconds floor_distance(const Namespace& space);

/// The longest that a claim waits for one floor while every clock is within the tolerance.
std::chrono::milliseconds longest_floor_wait(const Namespace& space);

/// `floor` after a loss that was noticed when the store's clock said `clock`.
Floor raised(Floor floor, const Namespace& space, WallTime clock);

/// What one process knows of one store's floor.
class FloorCheck {
 public:
  struct Verdict {
    Floor floor;  ///< What holds in the snapshot's incarnation, or will once it is recorded.
    /// If set, the record does not say so yet: send this once, and read again whatever its outcome.
    std::optional<Write> write;
    bool needs_clock = false;  ///< That write should rest on the store's clock.
  };

  /// `snapshot` must come from a read of the namespace and then the floor. `host_clock` stands in
  /// for a store that does not tell its time.
  Result<Verdict> check(const Snapshot& snapshot, const NamespaceLocation& location,
                        WallTime host_clock, const FreshToken& fresh_token);

  /// Whether a write with this reply was made where the floor was last found in order.
  [[nodiscard]] bool covers(const StoreState& reply) const;

  /// The caller has proof of a loss that the store does not show. The next check raises the floor.
  void witness_loss() { witnessed_ = true; }

  /// The floor that was last found in order. There must be one.
  [[nodiscard]] const Floor& floor() const { return known_.value(); }

 private:
  [[nodiscard]] bool misses_a_known_loss(const std::optional<Floor>& stored,
                                         const Incarnation& now) const;

  std::optional<Floor> known_;
  StoreState checked_;
  bool witnessed_ = false;
};

}  // namespace oncely
