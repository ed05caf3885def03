#pragma once

#include "sim/grants.hpp"
#include "sim/instances.hpp"
#include "sim/ledger.hpp"
#include "sim/network.hpp"

namespace oncely::sim {

/// Whether a run's registries lose writes, and what the operator then does.
enum class Restores : std::uint8_t {
  never,
  /// Failovers and restored dumps lose writes, and the store shows it. Nobody runs `recover`.
  shown,
  /// Restores lose writes unnoticed, but `recover` runs before the workers reconnect. The guarantee
  /// holds.
  recovered_first,
  /// `recover` runs only after the workers have reconnected. IDs may repeat, but everything else
  /// must hold.
  recovered_late,
};

/// What all parts of one run share.
struct Stage {
  World& world;
  Span beat;  ///< The lease, and the scale of pauses, outages and delays.
  Restores restores;
  bool operated = false;      ///< An operator changes and moves the namespace during the run.
  int client_percent = 0;     ///< How many workers get their grants or blocks from the service.
  Span longest_lease = beat;  ///< The longest lease that the operator has asked for.
  Network network{world, beat};
  Instances instances{world, network, beat, restores == Restores::never};
  std::vector<std::unique_ptr<Store>> stores{};
  /// In an operated run, each new worker uses one of these stores.
  std::vector<std::size_t> open_stores{0};
  Ledger ledger{};
  Grants grants{};
  std::uint64_t highest_ticket = 0;  ///< The highest mark that was sent to any counter.
  bool calm = false;                 ///< The faults have stopped.
  bool outvoted = false;     ///< A holder has trusted its own clock, so no floor covers its grant.
  bool early_twins = false;  ///< A snapshot has woken inside its grant.

  Store& store_for_worker() {
    return *stores[operated ? open_stores[world.dice.below(open_stores.size())] : 0];
  }

  /// Decides whether a new worker is a client of the service.
  bool next_is_client() { return world.dice.percent(client_percent); }

  [[nodiscard]] bool repeats_possible() const {
    return restores == Restores::recovered_late || (restores != Restores::never && outvoted);
  }
};

}  // namespace oncely::sim
