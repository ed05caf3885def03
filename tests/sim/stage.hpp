#pragma once

#include "sim/ledger.hpp"
#include "sim/network.hpp"

namespace oncely::sim {

/// Whether a run restores its registries, and when the operator then runs `recover`.
enum class Restores : std::uint8_t {
  never,
  recovered_first,  ///< Before workers reconnect, which keeps the guarantee.
  recovered_late,   ///< After they have. IDs may repeat, but everything else must hold.
};

/// What all parts of one run share.
struct Stage {
  World& world;
  Span beat;  ///< The lease, and the scale of pauses, outages and delays.
  Restores restores;
  Network network{world, beat};
  std::vector<std::unique_ptr<Store>> stores{};
  Ledger ledger{};
  bool calm = false;  ///< The faults have stopped.

  [[nodiscard]] bool repeats_possible() const { return restores == Restores::recovered_late; }
};

}  // namespace oncely::sim
