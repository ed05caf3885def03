#pragma once

// After a registry has lost writes, its marks are too low. No lost mark can lie further ahead than
// a lease and a drift on a clock that passed the check, so raising every node's beyond that makes
// them true again. No clock bounds a ticket counter, so those are frozen instead.

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "registry/registry.hpp"

namespace oncely {

struct RecoverRequest {
  /// Opens one more connection to the registry.
  std::function<std::unique_ptr<Registry>()> connect;
  std::chrono::milliseconds timeout{5000};
  bool force = false;  ///< Accept a clock that no witness agrees with.
  /// Counts writes. Called on the caller's thread.
  std::function<void(std::uint64_t done, std::uint64_t total)> on_progress{};
};

struct Recovered {
  Place place;
  std::uint64_t nodes = 0;
  WallTime first_free = WallTime::max();  ///< The lowest of the new marks.
  std::vector<std::string> frozen{};
  std::vector<Error> skipped{};  ///< Records of a newer format, and corrupt counters.
};

/// Freezes every counter, then quarantines every node. Safe to repeat. Throws Error.
Recovered recover(const RecoverRequest& request);

}  // namespace oncely
