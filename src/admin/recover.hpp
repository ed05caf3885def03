#pragma once

// Carries out the rules in protocol/recovery.hpp against a registry.

#include <cstdint>
#include <string>
#include <vector>

#include "admin/rewriting.hpp"

namespace oncely {

struct Recovered {
  NamespaceLocation location;
  std::uint64_t nodes = 0;
  WallTime first_free = WallTime::max();  ///< The lowest of the new marks.
  std::vector<std::string> frozen{};
  Nodes mended{};  ///< The nodes whose slots were unreadable, so that a reservation may be lost.
  std::vector<Error> skipped{};  ///< Records of a newer format, and corrupt counters.
};

/// Raises the floor, freezes the counters that have no ceiling, and quarantines every node. It is
/// safe to run again. With `force`, it accepts a clock that the registry's contradicts.
Result<Recovered> recover(const Access& access, bool force = false);

}  // namespace oncely
