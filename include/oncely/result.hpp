#pragma once

#include <oncely/error.hpp>

#include <type_traits>
#include <utility>
#include <variant>

namespace oncely {

/// Holds either a value, or the Error that explains why there is none.
///
///     if (auto id = ids.try_next()) use(*id); else log(id.error().what());
///
/// Asking a failed Result for its value throws the error, so a failure never passes for an ID.
template <typename T>
class [[nodiscard]] Result {
 public:
  // The constructors are implicit, so that a function can `return value;` or `return error;`.
  Result(T value) noexcept(std::is_nothrow_move_constructible_v<T>)
      : state_(std::in_place_index<0>, std::move(value)) {}
  Result(Error error) noexcept : state_(std::in_place_index<1>, std::move(error)) {}

  [[nodiscard]] bool has_value() const noexcept { return state_.index() == 0; }
  explicit operator bool() const noexcept { return has_value(); }

  [[nodiscard]] T& value() & { return checked(*this); }
  [[nodiscard]] const T& value() const& { return checked(*this); }
  T value() && { return std::move(checked(*this)); }

  T& operator*() & { return checked(*this); }
  const T& operator*() const& { return checked(*this); }
  T operator*() && { return std::move(checked(*this)); }
  T* operator->() { return &checked(*this); }
  const T* operator->() const { return &checked(*this); }

  /// Returns the error. Throws std::bad_variant_access if there is none.
  [[nodiscard]] const Error& error() const { return std::get<1>(state_); }

 private:
  template <typename Self>
  static auto& checked(Self& self) {
    if (!self.has_value()) self.error().raise();
    return *std::get_if<0>(&self.state_);
  }

  std::variant<T, Error> state_;
};

/// Success, or an Error. A function that succeeds returns `{}`.
template <>
class [[nodiscard]] Result<void> {
 public:
  Result() noexcept = default;
  Result(Error error) noexcept : error_(std::move(error)) {}

  [[nodiscard]] bool has_value() const noexcept { return !error_; }
  explicit operator bool() const noexcept { return has_value(); }

  /// Throws the error, if there is one.
  void value() const {
    if (error_) error_->raise();
  }

  /// Returns the error. Throws std::bad_optional_access if there is none.
  [[nodiscard]] const Error& error() const { return error_.value(); }

 private:
  std::optional<Error> error_;
};

/// The outcome of a `try_fill`. The first `count` places hold IDs. If that is not all of them,
/// `error` says why.
struct [[nodiscard]] Filled {
  std::size_t count = 0;
  std::optional<Error> error;
};

}  // namespace oncely
