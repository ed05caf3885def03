#pragma once

// What the state machines ask of their drivers. <oncely/registry.hpp> has the requests and replies.

#include <oncely/registry.hpp>

#include <functional>
#include <string>

#include "time/now.hpp"

namespace oncely {

/// Gives a token that has never been given before, with no dot in it. It must keep no state in this
/// process's memory, or the twin that a snapshot makes would get the same tokens.
using FreshToken = std::function<std::string()>;

/// Do nothing until this time. Waking earlier is harmless.
struct Sleep {
  BootTime until;
};

/// There is nothing more to do, ever.
struct Stop {};

/// A Sleep is over, or was cut short.
struct Wake {};

}  // namespace oncely
