#pragma once

#include <oncely/id.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace oncely {

/// Gives random numbers from a seed, so that a simulation replays. Never use it for secrets.
class Jitter {
 public:
  explicit Jitter(std::uint64_t seed) : state_(seed) {}

  std::uint64_t below(std::uint64_t bound) {
    return detail::mix(state_ += 0x9e3779b97f4a7c15U) % bound;
  }

  /// Returns a random duration from 90% to 110% of `span`.
  std::chrono::microseconds around(std::chrono::microseconds span) {
    return span * static_cast<std::int64_t>(900 + below(201)) / 1000;
  }

  /// Returns the pause after `failures` failures in a row. It doubles from 25 ms up to `longest`.
  std::chrono::microseconds backoff(int failures, std::chrono::microseconds longest) {
    const std::chrono::microseconds first = std::chrono::milliseconds(25);
    return around(std::min(first * (1 << std::clamp(failures - 1, 0, 10)), longest));
  }

 private:
  std::uint64_t state_;
};

}  // namespace oncely
