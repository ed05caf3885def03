#pragma once

#include <optional>

#include "sim/world.hpp"

namespace oncely::sim {

/// In these runs, an operator changes and moves the namespace. They take far longer than others.
constexpr bool has_operator(std::uint64_t seed) { return seed % 8 == 0; }

/// Returns whether the run of this seed has clients of the service.
constexpr bool has_clients(std::uint64_t seed) { return seed % 3 == 1; }

/// Runs one seed: a storm of faults, and then a calm in which every worker must mint again.
std::optional<Violation> simulate(std::uint64_t seed, bool tracing, Totals& totals);

}  // namespace oncely::sim
