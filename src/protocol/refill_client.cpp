// This part of the ticket protocol gets blocks from a source that is the service, and no registry.
// The service runs the rest of the protocol for each request.

#include <algorithm>

#include "protocol/refill.hpp"

namespace oncely {

using namespace std::chrono_literals;

void Refill::ask_service() {
  Source& source = sources_[current_];
  // A forked child starts with the first receipt of its parent, which names the namespace.
  if (const auto& pin = config_.pins[current_]; pin && source.receipt.empty())
    source.receipt = pin->identity;
  nonce_ = config_.fresh_token();
  ++status_.writes;
  actions_.next = BlockRequest{
      {nonce_, source.receipt, location().name},
      config_.counter,
      surveying_ || wanted_ == 0 ? 0 : std::min(std::max(size_, wanted_), config_.max_block)};
}

/// Tries the next instance at once. The source fails only when all its instances have.
void Refill::fail_at_instance(const Error& why) {
  const auto goes_on = instance_round_.note_failure(why, config_.instances[current_]);
  goes_on ? ask_service() : fail(goes_on.error());
}

void Refill::on_service_reply(const ServiceReply& reply) {
  const auto answers = check_nonce(reply, nonce_, location().registry);
  if (!answers) return fail_at_instance(answers.error());
  if (!reply.refusal && !reply.block) {
    return fail_at_instance(
        Error(ErrorCode::registry_unavailable,
              location().registry + " answered with no block; no proxy may change its replies"));
  }
  if (!reply.receipt.empty()) sources_[current_].receipt = reply.receipt;
  if (const auto& refusal = reply.refusal) {
    if (refusal->error.code() != ErrorCode::not_ready) return fail_at_instance(refusal->error);
    instance_round_ = {};
    return rest_at_ceiling(refusal->error.what(), refusal->retry);
  }
  instance_round_ = {};
  const auto& [block, offset] = reply.block.value();
  Counter counter;
  counter.stride = block.stride;
  counter.offset = offset;
  if (const auto apart = check_offsets(counter); !apart) return fail(apart.error());
  if (auto& pin = config_.pins[current_]; !pin) pin = {reply.receipt, block.stride, offset};
  if (surveying_) return survey_next();
  block.count == 0 ? succeed() : give(block);
}

}  // namespace oncely
