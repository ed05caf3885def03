#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace oncely {

/// A later release may add kinds, so give a `switch` over them a default case.
enum class EventKind : int {
  registry_created = 1,  ///< The `local` registry's file, or a namespace in it, was created.
  waiting = 2,           ///< No node is free yet; the message says when one will be.
  claimed = 3,
  renewed = 4,
  released = 5,
  registry_failed = 6,  ///< A call to the registry failed and will be tried again.
  node_lost = 7,        ///< The generator has lost its node, and is claiming another.
  clock_untrusted = 8,
  rolled_back = 9,        ///< The registry has lost acknowledged writes, or may have.
  lifetime_warning = 10,  ///< The layout has used 80% of its lifetime.
  registry_filling = 11,  ///< The registry nears its quota.
  minting_stopped = 12,   ///< The lease has run out, and the message says why it is not renewed.
  minting_resumed = 13,
  local_registry = 14,    ///< Processes that do not share this `local` registry may repeat its IDs.
  clock_not_cached = 15,  ///< The system lacks what the option `cached_clock` needs.
};

enum class Severity : int { debug = 0, info = 1, warning = 2, error = 3 };

[[nodiscard]] const char* to_string(EventKind kind) noexcept;
[[nodiscard]] const char* to_string(Severity severity) noexcept;

/// Something that happened to a generator and is worth logging. The library itself prints nothing.
struct Event {
  EventKind kind{};
  Severity severity{};
  std::string message;  ///< The message never contains a password.
  std::optional<std::uint32_t> node;
};

/// The handler is called on a background thread, which is not always the same one, or on the thread
/// that opens the generator. It must return promptly, because the lease is not renewed while it
/// runs. Exceptions that it throws are ignored. No call starts after `close` has returned.
using EventHandler = std::function<void(const Event&)>;

}  // namespace oncely
