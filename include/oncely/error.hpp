#pragma once

#include <chrono>
#include <cstddef>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace oncely {

/// Why a call failed. The numbers and names are stable; the list only grows.
enum class ErrorCode : int {
  invalid_argument = 1,       ///< An option, URL, layout or time makes no sense.
  invalid_id = 2,             ///< The text or number is no ID of that kind.
  clock_drift = 3,            ///< The next ID would lie more than `max_drift` ahead of the clock.
  clock_untrusted = 4,        ///< Neither the registry nor the fleet agrees with this host's clock.
  lease_expired = 5,          ///< The lease was not renewed in time. Minting resumes by itself.
  no_free_node = 6,           ///< Every permitted node is held or quarantined.
  not_ready = 7,              ///< A `try_` call would have to wait, or a counter is at its ceiling.
  exhausted = 8,              ///< The time field, a counter or a monotonic ULID has no value left.
  closed = 9,                 ///< The generator was closed or moved from.
  registry_unavailable = 10,  ///< The registry did not answer in time.
  registry_denied = 11,       ///< Credentials, privileges or a certificate were refused.
  registry_read_only = 12,
  registry_full = 13,
  registry_corrupt = 14,
  registry_rolled_back = 15,  ///< A counter went back, and its registry did not show a loss.
  namespace_missing = 16,
  namespace_mismatch = 17,  ///< The namespace pins another layout, node range, drift or identity.
  format_too_new = 18,      ///< A record was written by a later release.
  not_built = 19,           ///< The back end was switched off in CMake.
  system = 20,              ///< The operating system refused memory, a thread or a file.
  entropy_failed = 21,
  counter_missing = 22,
  counter_frozen = 23,    ///< Writes may be lost; an operator must run `counter raise`.
  counter_mismatch = 24,  ///< Strides or offsets would let two registries give the same ticket.
  cancelled = 25,         ///< The `cancelled` option ended a wait. An open generator stays usable.
};

/// The enumerator's name, such as "clock_drift".
[[nodiscard]] const char* to_string(ErrorCode code) noexcept;

/// What happened and what to do about it. Copying one never allocates or throws.
class Error : public std::exception {
 public:
  Error(ErrorCode code, std::string message);

  /// An error that allocates nothing. `message` must outlive it, as a string literal does.
  [[nodiscard]] static Error fixed(ErrorCode code, const char* message) noexcept;

  [[nodiscard]] ErrorCode code() const noexcept { return code_; }
  [[nodiscard]] const char* what() const noexcept override { return message_; }
  [[nodiscard]] std::string_view message() const noexcept { return message_; }

  /// After a failed parse: the offset of the first bad character, counted from 0.
  [[nodiscard]] std::optional<std::size_t> position() const noexcept { return position_; }
  [[nodiscard]] Error with_position(std::size_t position) const noexcept;

  /// After a refusal: how long until the same call should succeed, where that is known.
  [[nodiscard]] std::optional<std::chrono::milliseconds> retry_after() const noexcept {
    return retry_after_;
  }
  [[nodiscard]] Error with_retry_after(std::chrono::milliseconds wait) const noexcept;

  /// Throws this error as the class below that matches its code.
  [[noreturn]] void raise() const;

 private:
  Error() noexcept = default;

  ErrorCode code_{};
  const char* message_ = "";
  std::shared_ptr<const std::string> storage_;
  std::optional<std::size_t> position_;
  std::optional<std::chrono::milliseconds> retry_after_;
};

/// `invalid_argument` and `invalid_id`.
struct InputError : Error {
  explicit InputError(const Error& error) noexcept : Error(error) {}
};

/// `clock_drift`: the clock stepped back, or demand stayed above the bit budget.
struct ClockDriftError : Error {
  explicit ClockDriftError(const Error& error) noexcept : Error(error) {}
};

/// `lease_expired`, `no_free_node` and `clock_untrusted`: the generator has no node to mint on.
struct LeaseError : Error {
  explicit LeaseError(const Error& error) noexcept : Error(error) {}
};

/// Every `registry_`, `namespace_` and `counter_` code, and `format_too_new`.
struct RegistryError : Error {
  explicit RegistryError(const Error& error) noexcept : Error(error) {}
};

}  // namespace oncely
