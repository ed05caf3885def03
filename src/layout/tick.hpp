#pragma once

#include <oncely/layout.hpp>

#include <algorithm>
#include <compare>
#include <cstdint>

namespace oncely {

/// A value of a layout's time field. It has its own type, so that it cannot be mistaken for a time.
struct Tick {
  std::uint64_t count = 0;

  friend constexpr auto operator<=>(Tick, Tick) noexcept = default;
  friend constexpr Tick operator+(Tick tick, std::uint64_t more) noexcept {
    return {tick.count + more};
  }
};

/// The tick that contains `time`, or tick 0 before the epoch.
constexpr Tick tick_at(const Layout& layout, WallTime time) noexcept {
  if (time < layout.epoch()) return {};
  const auto elapsed = static_cast<std::uint64_t>((time - layout.epoch()).count());
  const auto length = static_cast<std::uint64_t>(layout.tick().count());
  return {layout.tick().count() > 1 ? elapsed / length : elapsed};  // dividing is slow
}

/// The first tick that begins at or after `time`.
constexpr Tick tick_from(const Layout& layout, WallTime time) noexcept {
  return tick_at(layout, time + layout.tick() - std::chrono::milliseconds(1));
}

constexpr WallTime start_of(const Layout& layout, Tick tick) noexcept {
  return layout.epoch() + layout.tick() * static_cast<std::int64_t>(tick.count);
}

constexpr Tick tick_of(const Layout& layout, Id id) noexcept {
  return {Layout::Field{{}, layout.time_bits(), layout.time_shift()}.of(id)};
}

/// The number of bits that the layout's fields take together.
constexpr int bits_of(const Layout& layout) noexcept {
  return layout.time_bits() + layout.node_bits() + layout.sequence_bits();
}

/// Whether `id` has no bit set above the layout's fields.
constexpr bool holds(const Layout& layout, Id id) noexcept {
  return id.value() >> (bits_of(layout) - 1) <= 1;
}

/// The number of time bits that minting can use without setting the sign bit.
constexpr int minted_time_bits(const Layout& layout) noexcept {
  return std::min(layout.time_bits(), 63 - layout.time_shift());
}

/// The first tick that is never minted.
constexpr Tick end_tick(const Layout& layout) noexcept {
  return {std::uint64_t{1} << minted_time_bits(layout)};
}

}  // namespace oncely
