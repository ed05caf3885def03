#pragma once

// Changes the lease, `max-drift` and the nodes of a namespace while its fleet runs.

#include <chrono>
#include <optional>

#include "admin/parent.hpp"

namespace oncely {

struct NewSettings {
  std::optional<std::chrono::milliseconds> lease{};
  std::optional<std::chrono::milliseconds> max_drift{};
  std::optional<NodeRange> nodes{};
  Patience patience{};
  std::optional<Parent> parent{};  ///< A namespace that has a parent needs it to gain nodes.
};

/// Each holder follows the change at its next renewal. A holder of release 0.1.0 never does, so the
/// call names any such holder and fails, rather than lower the lease or `max_drift`.
Result<void> reconfigure(Editor& editor, const NewSettings& request);

}  // namespace oncely
