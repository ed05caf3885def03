// This part of the lease protocol lets the service hold a node for a client, one request at a time.
// Between two requests, the tenure is in the client's receipt.

#include <algorithm>

#include "protocol/lease.hpp"

namespace oncely {

void Lease::resume(const Receipt& receipt, BootTime asked) {
  if (receipt.floor) floor_.recall(*receipt.floor, config_.space);
  if (!receipt.holding) return;
  const Holding& held = *receipt.holding;
  Tenure& tenure = tenure_.emplace(Tenure{});
  tenure.resumed = true;
  Holder& last = tenure.acknowledged.holder.emplace(config_.self);
  last.token = held.token;
  last.from = held.from;
  last.clock = held.clock;
  tenure.self = last;
  tenure.self.token = claim_of(last);
  tenure.acknowledged.mark = held.mark;
  tenure.acknowledged.writes = held.writes;
  tenure.acknowledged.recovered = held.recovered;
  tenure.sent.assign(held.sent.begin(), held.sent.end());
  tenure.last_loss = held.last_loss;
  tenure.store_time = {held.store_clock, asked};
  grant_ = {held.node, held.from, held.until, {}};
}

Receipt Lease::receipt() const {
  if (!tenure_) return {std::nullopt, floor_.memory()};
  const Slot& slot = tenure_->acknowledged;
  const Holder& last = slot.holder.value();
  const auto kept = static_cast<std::ptrdiff_t>(std::min(tenure_->sent.size(), Holding::most_sent));
  const Holding held{.node = grant_.node,
                     .from = grant_.from,
                     .until = grant_.until,
                     .mark = slot.mark,
                     .writes = slot.writes,
                     .recovered = slot.recovered,
                     .clock = last.clock,
                     .token = last.token,
                     .sent = {tenure_->sent.end() - kept, tenure_->sent.end()},
                     .last_loss = tenure_->last_loss,
                     .store_clock = tenure_->store_time.wall};
  return {held, floor_.memory()};
}

}  // namespace oncely
