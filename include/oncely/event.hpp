#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace oncely {

/// The list only grows, so give a `switch` over it a default.
enum class EventKind : int {
  registry_created = 1,  ///< The `local` registry's file, or a namespace in it, was created.
  waiting = 2,           ///< No node is free yet; the message says when one will be.
  claimed = 3,
  renewed = 4,
  released = 5,
  registry_failed = 6,  ///< A call failed and will be tried again.
  node_lost = 7,        ///< The slot is no longer this generator's; it claims another.
  clock_untrusted = 8,
  rolled_back = 9,        ///< The registry has lost acknowledged writes, or may have.
  lifetime_warning = 10,  ///< The layout has used 80% of its lifetime.
  registry_filling = 11,  ///< The registry nears its quota.
  minting_stopped = 12,   ///< The lease has run out, and the message says why it is not renewed.
  minting_resumed = 13,
  local_registry = 14,  ///< Processes that `local` cannot see may repeat its IDs.
};

enum class Severity : int { debug = 0, info = 1, warning = 2, error = 3 };

[[nodiscard]] const char* to_string(EventKind kind) noexcept;
[[nodiscard]] const char* to_string(Severity severity) noexcept;

/// Something worth a line in a log. The library itself prints nothing.
struct Event {
  EventKind kind{};
  Severity severity{};
  std::string message;  ///< Never holds a password.
  std::optional<std::uint32_t> node;
};

/// Called on a generator's background thread, or on the thread that opens it. Return promptly: the
/// lease is not renewed meanwhile. Exceptions are ignored. No call starts after `close` returns.
using EventHandler = std::function<void(const Event&)>;

}  // namespace oncely
