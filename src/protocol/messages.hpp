#pragma once

// The state machines and their drivers exchange these messages, and those of <oncely/registry.hpp>.

#include <oncely/registry.hpp>

#include <functional>
#include <string>

#include "time/now.hpp"

namespace oncely {

/// Gives a token that has never been given before, with no dot in it. It must keep no state in this
/// process's memory, or a twin that is resumed from a snapshot would get the same tokens.
using FreshToken = std::function<std::string()>;

/// Asks the driver to do nothing until the given time. Waking earlier is harmless.
struct Sleep {
  BootTime until;
};

/// Tells the driver that the state machine has finished for good.
struct Stop {};

/// Tells the state machine that a Sleep is over, or was cut short.
struct Wake {};

}  // namespace oncely
