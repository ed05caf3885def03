#pragma once

#include <chrono>
#include <optional>

#include "registry/registry.hpp"

namespace oncely {

/// What `registry init` was asked for. What is left out takes its default in a new namespace, and
/// is not compared with an existing one.
struct InitRequest {
  std::optional<Layout> layout;
  std::optional<std::chrono::milliseconds> lease;
  std::optional<std::chrono::milliseconds> max_drift;
  std::optional<NodeRange> nodes;
  std::optional<std::uint32_t> datacenter;
  std::optional<int> datacenter_bits;  ///< By default the layout's own.
  std::optional<WallTime> not_before;
  bool not_before_is_relative = false;  ///< As in "+70s", which differs a little between two runs.
  std::optional<Id> after_id;
  bool force = false;  ///< Accept a distant `not_before`, and a clock that no witness agrees with.
};

struct Initialised {
  Namespace space;
  bool created = false;
};

/// Creates the namespace, or finds that it exists as asked. It never changes one.
Result<Initialised> init_namespace(Registry& registry, const InitRequest& request,
                                   std::chrono::milliseconds timeout);

}  // namespace oncely
