#include <oncely/error.hpp>

#include <utility>

namespace oncely {

const char* to_string(ErrorCode code) noexcept {
  switch (code) {
    case ErrorCode::invalid_argument: return "invalid_argument";
    case ErrorCode::invalid_id: return "invalid_id";
    case ErrorCode::clock_drift: return "clock_drift";
    case ErrorCode::clock_untrusted: return "clock_untrusted";
    case ErrorCode::lease_expired: return "lease_expired";
    case ErrorCode::no_free_node: return "no_free_node";
    case ErrorCode::not_ready: return "not_ready";
    case ErrorCode::exhausted: return "exhausted";
    case ErrorCode::closed: return "closed";
    case ErrorCode::registry_unavailable: return "registry_unavailable";
    case ErrorCode::registry_denied: return "registry_denied";
    case ErrorCode::registry_read_only: return "registry_read_only";
    case ErrorCode::registry_full: return "registry_full";
    case ErrorCode::registry_corrupt: return "registry_corrupt";
    case ErrorCode::registry_rolled_back: return "registry_rolled_back";
    case ErrorCode::namespace_missing: return "namespace_missing";
    case ErrorCode::namespace_mismatch: return "namespace_mismatch";
    case ErrorCode::format_too_new: return "format_too_new";
    case ErrorCode::not_built: return "not_built";
    case ErrorCode::system: return "system";
    case ErrorCode::entropy_failed: return "entropy_failed";
    case ErrorCode::counter_missing: return "counter_missing";
    case ErrorCode::counter_frozen: return "counter_frozen";
    case ErrorCode::counter_mismatch: return "counter_mismatch";
    case ErrorCode::cancelled: return "cancelled";
    case ErrorCode::namespace_moved: return "namespace_moved";
  }
  return "unknown";
}

Error::Error(ErrorCode code, std::string message)
    : code_(code), storage_(std::make_shared<const std::string>(std::move(message))) {
  message_ = storage_->c_str();
}

Error Error::fixed(ErrorCode code, const char* message) noexcept {
  Error error;
  error.code_ = code;
  error.message_ = message;
  return error;
}

Error Error::with_position(std::size_t position) const noexcept {
  Error copy = *this;
  copy.position_ = position;
  return copy;
}

Error Error::with_retry_after(std::chrono::milliseconds wait) const noexcept {
  Error copy = *this;
  copy.retry_after_ = wait;
  return copy;
}

void Error::raise() const {
  switch (code_) {
    case ErrorCode::invalid_argument:
    case ErrorCode::invalid_id: throw InputError(*this);
    case ErrorCode::clock_drift: throw ClockDriftError(*this);
    case ErrorCode::clock_untrusted:
    case ErrorCode::lease_expired:
    case ErrorCode::no_free_node: throw LeaseError(*this);
    case ErrorCode::registry_unavailable:
    case ErrorCode::registry_denied:
    case ErrorCode::registry_read_only:
    case ErrorCode::registry_full:
    case ErrorCode::registry_corrupt:
    case ErrorCode::registry_rolled_back:
    case ErrorCode::namespace_missing:
    case ErrorCode::namespace_mismatch:
    case ErrorCode::namespace_moved:
    case ErrorCode::format_too_new:
    case ErrorCode::counter_missing:
    case ErrorCode::counter_frozen:
    case ErrorCode::counter_mismatch: throw RegistryError(*this);
    default: throw Error(*this);
  }
}

}  // namespace oncely
