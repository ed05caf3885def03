#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "protocol/floor.hpp"
#include "registry/registry.hpp"

namespace oncely {

struct CheckedRead {
  Snapshot snapshot;
  Namespace space;
  Floor floor;

  /// Returns the store's time, or `otherwise` if the store did not tell it.
  [[nodiscard]] WallTime store_time(WallTime otherwise) const {
    return snapshot.store.clock.value_or(otherwise);
  }
};

/// Reads `keys` with the namespace and the floor. Like a generator, it first records a loss that
/// nobody has noticed yet.
Result<CheckedRead> read_with_floor(Registry& registry, std::vector<std::string> keys,
                                    std::chrono::milliseconds timeout);

/// Works like `read_with_floor`, but reads every record except the history, and also accepts a
/// retired namespace.
Result<CheckedRead> read_all_with_floor(Registry& registry, std::chrono::milliseconds timeout);

/// Replaces the floor's record by what `change` makes of it, and returns the floor as read back.
Result<Floor> change_floor(Registry& registry,
                           const std::function<Floor(const CheckedRead&)>& change,
                           std::chrono::milliseconds timeout);

}  // namespace oncely
