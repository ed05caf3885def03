#pragma once

#include <optional>

#include "sim/world.hpp"

namespace oncely::sim {

/// Runs one seed: a storm of faults, and then a calm in which every worker must mint again.
std::optional<Violation> simulate(std::uint64_t seed, bool tracing, Totals& totals);

}  // namespace oncely::sim
