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

/// A number from a counter, between 1 and the largest int64. A ticket holds no time and no node. It
/// may equal a Snowflake ID, so do not store the two in one column.
class Ticket {
 public:
  static constexpr std::size_t max_chars = 20;

  constexpr Ticket() noexcept = default;
  constexpr explicit Ticket(std::uint64_t value) noexcept : value_(value) {}

  /// Parses text that consists of decimal digits alone and fits an int64. It does not allocate.
  static Result<Ticket> parse(std::string_view text) noexcept;

  [[nodiscard]] constexpr std::uint64_t value() const noexcept { return value_; }
  /// Returns the value to store in a BIGINT column.
  [[nodiscard]] constexpr std::int64_t to_int64() const noexcept {
    return static_cast<std::int64_t>(value_);
  }

  /// Writes up to `max_chars` digits with no terminator, and returns a pointer past the last one.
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
