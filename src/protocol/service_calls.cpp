#include "protocol/service_calls.hpp"

#include <utility>

namespace oncely {

Result<void> check_nonce(const ServiceReply& reply, std::string_view nonce,
                         const std::string& service) {
  // The service echoes no nonce if it could not read the request, or if the token is wrong.
  if (reply.nonce.empty() && reply.refusal) return reply.refusal->error;
  if (reply.nonce == nonce) return {};
  return Error(ErrorCode::registry_unavailable,
               service + " answered another request; no proxy may cache or replay its replies");
}

Result<void> InstanceRound::note_failure(const Error& why, int instances) {
  if (!most_telling_ || why.code() != ErrorCode::registry_unavailable) most_telling_ = why;
  if (++failures_ < instances) return {};
  return std::exchange(*this, {}).most_telling_.value();
}

}  // namespace oncely
