#pragma once

namespace oncely {

/// The IDs from `first()` to `last()`, both included: `WHERE id BETWEEN first AND last`.
/// An empty range has `first() > last()`, so that query finds nothing.
template <typename T>
class Range {
 public:
  constexpr Range(T first, T last) noexcept : first_(first), last_(last) {}

  [[nodiscard]] constexpr T first() const noexcept { return first_; }
  [[nodiscard]] constexpr T last() const noexcept { return last_; }
  [[nodiscard]] constexpr bool empty() const noexcept { return last_ < first_; }
  [[nodiscard]] constexpr bool contains(T id) const noexcept { return first_ <= id && id <= last_; }

 private:
  T first_;
  T last_;
};

}  // namespace oncely
