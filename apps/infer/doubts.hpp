#pragma once

// Puts into words what an inference could not settle.

#include <string>
#include <string_view>
#include <vector>

#include "infer/inference.hpp"

namespace oncely::infer {

struct Doubt {
  std::string_view part;  ///< "layout", "tick", "epoch", "zone" or "split"
  std::string why;        ///< What the rows cannot tell, and what would settle it.
};

/// A part that is not listed is sure.
std::vector<Doubt> doubts_of(const Inference& found);

/// Says why the IDs are no Snowflakes, or returns an empty text if they may be.
std::string_view why_no_snowflake(const Inference& found);

}  // namespace oncely::infer
