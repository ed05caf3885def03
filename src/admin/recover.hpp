#pragma once

// Carries out the rules in protocol/recovery.hpp against a registry.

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
  std::function<Result<std::unique_ptr<Registry>>()> connect;
  std::chrono::milliseconds timeout{5000};
  bool force = false;  ///< Accept a clock that no witness agrees with.
  /// The recovery calls this on the caller's thread, with the count of its writes.
  std::function<void(std::uint64_t done, std::uint64_t total)> on_progress{};
};

struct Recovered {
  NamespaceLocation location;
  std::uint64_t nodes = 0;
  WallTime first_free = WallTime::max();  ///< The lowest of the new marks.
  std::vector<std::string> frozen{};
  std::vector<Error> skipped{};  ///< Records of a newer format, and corrupt counters.
};

/// Raises the floor, freezes the counters that have no ceiling, and quarantines every node. It is
/// safe to run again.
Result<Recovered> recover(const RecoverRequest& request);

}  // namespace oncely
