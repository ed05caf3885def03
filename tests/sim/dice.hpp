#pragma once

#include <array>
#include <chrono>
#include <cstdint>

namespace oncely::sim {

using Span = std::chrono::microseconds;

/// Random numbers from SplitMix64. A seed must mean the same run everywhere, and the standard
/// distributions differ between libraries. For the same reason, no expression may roll twice in an
/// unspecified order.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : state_(seed) { state_ = next(); }

  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
  }

  std::uint64_t below(std::uint64_t bound) { return next() % bound; }
  bool one_in(std::uint64_t cases) { return below(cases) == 0; }
  bool percent(int chance) { return chance > 0 && static_cast<int>(below(100)) < chance; }

  Span between(Span least, Span most) {
    return least + Span(below(static_cast<std::uint64_t>((most - least).count()) + 1));
  }
  Span up_to(Span most) { return between(Span(0), most); }

  template <typename T, std::size_t Size>
  T pick(const std::array<T, Size>& choices) {
    return choices[below(Size)];
  }

 private:
  std::uint64_t state_;
};

}  // namespace oncely::sim
