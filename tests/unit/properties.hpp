#pragma once

// Property tests: RapidCheck with a fixed seed, and generators of our own types.

#include <oncely/layout.hpp>

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdlib>
#include <sstream>
#include <string>

namespace oncely {

/// Checks a property on 1,000 cases. RC_PARAMS="seed=N max_success=M" tries others.
template <typename Property>
testing::AssertionResult holds(Property property) {
  setenv("RC_PARAMS", "seed=1 max_success=1000", 0);
  const auto result = rc::detail::checkTestable(property);
  if (result.template is<rc::detail::SuccessResult>()) return testing::AssertionSuccess();
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  return testing::AssertionFailure() << message.str();
}

/// Both ends included.
inline int between(int least, int most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}

inline Layout any_layout(int most_sequence_bits = 20) {
  const int node = between(1, 16);
  const int sequence = between(1, most_sequence_bits);
  const int time = std::min(between(12, 50), 64 - node - sequence);
  const std::string node_field = ",node:" + std::to_string(node);
  const std::string sequence_field = ",sequence:" + std::to_string(sequence);
  const std::string rest =
      between(0, 1) == 0 ? node_field + sequence_field : sequence_field + node_field;
  return Layout::parse("time:" + std::to_string(time) + rest + ",epoch=@" +
                       std::to_string(between(0, 2'000'000'000)) +
                       ".5,tick=" + std::to_string(between(0, 1) == 0 ? 1 : between(2, 20)) + "ms")
      .value();
}

inline Id any_id(const Layout& layout) {
  const auto bits = *rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>());
  return Id(bits >> (64 - layout.time_bits() - layout.time_shift()));
}

}  // namespace oncely
