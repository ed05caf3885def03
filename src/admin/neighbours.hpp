#pragma once

#include <chrono>
#include <vector>

#include "registry/registry.hpp"

namespace oncely {

/// Warns of the other namespaces in the registry that can mint the same IDs as `space`. It writes
/// nothing. If the registry does not list its namespaces, the only finding says so, as information.
std::vector<Finding> judge_neighbours(Registry& registry, const Namespace& space,
                                      std::chrono::milliseconds timeout);

}  // namespace oncely
