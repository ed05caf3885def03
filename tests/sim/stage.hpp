#pragma once

#include "sim/ledger.hpp"
#include "sim/network.hpp"

namespace oncely::sim {

/// Whether a run's registries lose writes, and what the operator then does.
enum class Restores : std::uint8_t {
  never,
  shown,            ///< In failovers and restored dumps. Nobody runs `recover`.
  recovered_first,  ///< In hidden restores, with `recover` before workers reconnect. That keeps the
                    ///< guarantee.
  recovered_late,   ///< With `recover` after they have. IDs may repeat, but everything else must
                    ///< hold.
};

/// What all parts of one run share.
struct Stage {
  World& world;
  Span beat;  ///< The lease, and the scale of pauses, outages and delays.
  Restores restores;
  Network network{world, beat};
  std::vector<std::unique_ptr<Store>> stores{};
  Ledger ledger{};
  bool calm = false;         ///< The faults have stopped.
  bool outvoted = false;     ///< A holder has gone by its own clock, which no floor covers.
  bool early_twins = false;  ///< A snapshot has woken inside its grant.

  [[nodiscard]] bool repeats_possible() const {
    return restores == Restores::recovered_late || (restores != Restores::never && outvoted);
  }
};

}  // namespace oncely::sim
