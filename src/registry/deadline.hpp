#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <utility>

#include "os/clocks.hpp"

namespace oncely {

/// When a call must have returned: after `span`, or as soon as `give_up` says so.
class Deadline {
 public:
  explicit Deadline(std::chrono::milliseconds span, std::function<bool()> give_up = {})
      : at_(os::boot_now() + span), give_up_(std::move(give_up)) {}

  [[nodiscard]] std::chrono::milliseconds left() const {
    return give_up_ && give_up_() ? std::chrono::milliseconds(0) : os::time_left(at_);
  }
  [[nodiscard]] bool passed() const { return left().count() == 0; }

  /// The longest single wait, after which `give_up` must be asked again.
  [[nodiscard]] std::chrono::milliseconds slice() const {
    return std::min(left(), std::chrono::milliseconds(50));
  }

  /// An equal part of what is left, for one of `attempts`.
  [[nodiscard]] Deadline share(std::size_t attempts) const {
    return Deadline(left() / static_cast<std::int64_t>(attempts), give_up_);
  }

 private:
  BootTime at_;
  std::function<bool()> give_up_;
};

}  // namespace oncely
