#include <oncely/event.hpp>

namespace oncely {

const char* to_string(EventKind kind) noexcept {
  switch (kind) {
    case EventKind::registry_created: return "registry_created";
    case EventKind::waiting: return "waiting";
    case EventKind::claimed: return "claimed";
    case EventKind::renewed: return "renewed";
    case EventKind::released: return "released";
    case EventKind::registry_failed: return "registry_failed";
    case EventKind::node_lost: return "node_lost";
    case EventKind::clock_untrusted: return "clock_untrusted";
    case EventKind::rolled_back: return "rolled_back";
    case EventKind::lifetime_warning: return "lifetime_warning";
    case EventKind::registry_filling: return "registry_filling";
    case EventKind::minting_stopped: return "minting_stopped";
    case EventKind::minting_resumed: return "minting_resumed";
    case EventKind::local_registry: return "local_registry";
    case EventKind::clock_not_cached: return "clock_not_cached";
  }
  return "unknown";
}

const char* to_string(Severity severity) noexcept {
  switch (severity) {
    case Severity::debug: return "debug";
    case Severity::info: return "info";
    case Severity::warning: return "warning";
    case Severity::error: return "error";
  }
  return "unknown";
}

}  // namespace oncely
