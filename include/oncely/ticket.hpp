#pragma once

#include <oncely/id.hpp>
#include <oncely/result.hpp>

#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <string>
#include <string_view>

namespace oncely {

/// A number from a counter: from 1 to the largest int64. It holds no time and no node, and it may
/// equal a Snowflake ID, so the two must not share a column.
class Ticket {
 public:
  static constexpr std::size_t max_chars = 20;

  constexpr Ticket() noexcept = default;
  constexpr explicit Ticket(std::uint64_t value) noexcept : value_(value) {}

  /// Reads decimal digits that fit an int64, and nothing else. Allocates nothing.
  static Result<Ticket> parse(std::string_view text) noexcept;

  [[nodiscard]] constexpr std::uint64_t value() const noexcept { return value_; }
  /// For a BIGINT column.
  [[nodiscard]] constexpr std::int64_t to_int64() const noexcept {
    return static_cast<std::int64_t>(value_);
  }

  /// Writes up to `max_chars` digits with no terminator, and returns their end.
  char* to_chars(char* out) const noexcept;
  [[nodiscard]] std::string to_string() const;

  friend constexpr auto operator<=>(Ticket, Ticket) noexcept = default;

 private:
  std::uint64_t value_ = 0;
};

std::ostream& operator<<(std::ostream& out, Ticket ticket);
std::istream& operator>>(std::istream& in, Ticket& ticket);

}  // namespace oncely

template <>
struct std::hash<oncely::Ticket> {
  std::size_t operator()(oncely::Ticket ticket) const noexcept {
    return oncely::detail::mix(ticket.value());
  }
};
