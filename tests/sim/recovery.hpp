#pragma once

#include "sim/store.hpp"

namespace oncely::sim {

/// Resets the operator's clock and random numbers, so that a run does not depend on the one before.
void reset_operator();

/// Runs the production `registry recover` on a host whose wall clock says `clock`.
void run_recover(Store& store, WallTime clock);

}  // namespace oncely::sim
