#pragma once

#include <chrono>
#include <cstddef>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace oncely {

/// The reason why a call failed. A code never changes its number or name, but a later release may
/// add codes.
enum class ErrorCode : int {
  invalid_argument = 1,       ///< An option, URL, layout or time is not valid.
  invalid_id = 2,             ///< The text or number is not an ID of that kind.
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
  registry_rolled_back = 15,  ///< A counter went back, though its registry reported no loss.
  namespace_missing = 16,
  namespace_mismatch = 17,  ///< The namespace has other settings, or was created anew.
  format_too_new = 18,      ///< A record was written by a later release.
  not_built = 19,           ///< The back end is not built, or its client library is missing.
  system = 20,              ///< The operating system refused memory, a thread or a file.
  entropy_failed = 21,
  counter_missing = 22,
  counter_frozen = 23,    ///< Writes may be lost; an operator must run `counter raise`.
  counter_mismatch = 24,  ///< It has other settings, or two registries could give one ticket.
  cancelled = 25,         ///< The `cancelled` option ended a wait. An open generator stays usable.
  namespace_moved = 26,   ///< `registry move` has retired the namespace. The message says where to.
};

/// Returns the name of the code, such as "clock_drift".
[[nodiscard]] const char* to_string(ErrorCode code) noexcept;

/// A failure, with a message that says what happened and what to do about it. Copying an Error
/// never allocates or throws.
class Error : public std::exception {
 public:
  Error(ErrorCode code, std::string message);

  /// Makes an error without allocating. `message` must outlive the error, as a string literal does.
  [[nodiscard]] static Error fixed(ErrorCode code, const char* message) noexcept;

  [[nodiscard]] ErrorCode code() const noexcept { return code_; }
  [[nodiscard]] const char* what() const noexcept override { return message_; }
  [[nodiscard]] std::string_view message() const noexcept { return message_; }

  /// If parsing failed, this is the offset of the first bad character, counted from 0.
  [[nodiscard]] std::optional<std::size_t> position() const noexcept { return position_; }
  [[nodiscard]] Error with_position(std::size_t position) const noexcept;

  /// If a generator refused a call, this is how long to wait before the same call should succeed.
  /// It is empty when that is not known.
  [[nodiscard]] std::optional<std::chrono::milliseconds> retry_after() const noexcept {
    return retry_after_;
  }
  [[nodiscard]] Error with_retry_after(std::chrono::milliseconds wait) const noexcept;

  /// Throws this error as the subclass below that matches its code, or as Error if none does.
  [[noreturn]] void raise() const;

 private:
  Error() noexcept = default;

  ErrorCode code_{};
  const char* message_ = "";
  std::shared_ptr<const std::string> storage_;
  std::optional<std::size_t> position_;
  std::optional<std::chrono::milliseconds> retry_after_;
};

/// Thrown for `invalid_argument` and `invalid_id`.
struct InputError : Error {
  explicit InputError(const Error& error) noexcept : Error(error) {}
};

/// Thrown for `clock_drift`: the clock stepped back, or IDs were wanted faster than the layout
/// allows.
struct ClockDriftError : Error {
  explicit ClockDriftError(const Error& error) noexcept : Error(error) {}
};

/// Thrown for `lease_expired`, `no_free_node` and `clock_untrusted`, when the generator has no node
/// to mint on.
struct LeaseError : Error {
  explicit LeaseError(const Error& error) noexcept : Error(error) {}
};

/// Thrown for `format_too_new` and every code that starts with `registry_`, `namespace_` or
/// `counter_`.
struct RegistryError : Error {
  explicit RegistryError(const Error& error) noexcept : Error(error) {}
};

}  // namespace oncely
