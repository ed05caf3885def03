#pragma once

#include "sim/store.hpp"

namespace oncely::sim {

/// Makes the operator forget the last run.
void reset_operator();

/// Runs the production `registry recover` on a host whose wall clock says `clock`.
void run_recover(Store& store, WallTime clock);

}  // namespace oncely::sim
