#pragma once

// What the generators of UUIDs, ULIDs and KSUIDs share.

#include <oncely/result.hpp>

#include "os/entropy.hpp"
#include "os/fast_clock.hpp"
#include "os/random_pool.hpp"
#include "wide/bits.hpp"

namespace oncely::wide {

[[gnu::cold]] inline Error clock_out_of_range() noexcept {
  return Error::fixed(ErrorCode::exhausted,
                      "the clock shows a time that this kind of ID cannot hold; set the clock");
}

}  // namespace oncely::wide
