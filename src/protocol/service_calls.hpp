#pragma once

// The rules for calling the service that hold for grants and for ticket blocks alike.

#include <oncely/result.hpp>

#include <optional>
#include <string>
#include <string_view>

#include "protocol/wire.hpp"

namespace oncely {

/// Fails unless `reply` answers the request that carried `nonce`. Nothing in any other reply may be
/// used, since it may have gone to another client too. The error names the URL `service`.
Result<void> check_nonce(const ServiceReply& reply, std::string_view nonce,
                         const std::string& service);

/// A client asks the instances of the service in turn, and is in trouble only when all have failed.
class InstanceRound {
 public:
  /// Succeeds while one of the `instances` is left to ask. Otherwise it begins a new round, and
  /// fails with the most telling error: one that gives a reason says more than "unavailable".
  Result<void> note_failure(const Error& why, int instances);

 private:
  int failures_ = 0;
  std::optional<Error> most_telling_;
};

}  // namespace oncely
