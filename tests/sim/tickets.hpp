#pragma once

#include "sim/stage.hpp"

namespace oncely::sim {

/// Runs `counter raise` with the lowest number that the manual allows. That is above every ticket
/// that was given out or is still held in a block, and above any jump to a ceiling.
void thaw(Stage& stage, Store& store);

}  // namespace oncely::sim
