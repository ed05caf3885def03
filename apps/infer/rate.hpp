#pragma once

// The first step: how fast the IDs grow with time.

#include <cstdint>
#include <span>

#include "infer/time_field.hpp"

namespace oncely::infer {

struct RateFit {
  enum class Outcome : std::uint8_t {
    sure,       ///< One tick's rate explains clearly more rows than any other's.
    close,      ///< Other rates explain the rows nearly as well.
    no_tick,    ///< The rate is steady, but no tick that was tried has it.
    unsteady,   ///< The IDs rise with time, but at no steady rate.
    unrelated,  ///< The IDs do not rise with time.
    too_little  ///< There are too few rows, or too few different times.
  };

  Outcome outcome = Outcome::too_little;
  TimeField field{};  ///< The best rate, as an odd tick. Its shift may be negative.
};

/// `rows` are in the order of their IDs, and `resolution` is the step of their times.
RateFit fit_rate(std::span<const Row> rows, double resolution);

}  // namespace oncely::infer
