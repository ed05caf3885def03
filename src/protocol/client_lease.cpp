#include "protocol/client_lease.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "diagnostics/invariant.hpp"
#include "protocol/lifetime.hpp"
#include "time/times.hpp"

namespace oncely {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

ClientLease::ClientLease(Config config) : config_(std::move(config)), jitter_(config_.seed) {}

ClientLease::Actions ClientLease::step(const Input& input, Now now, Tick first_unused) {
  now_ = now;
  if (!sealed_) first_unused_ = first_unused;
  const auto* reply = std::get_if<Result<ServiceReply>>(&input);
  const bool answers = reply != nullptr && *reply && (*reply)->nonce == nonce_;
  const std::optional<Grant> before = grant_;
  if (const auto* sealed = std::get_if<Lease::Sealed>(&input)) {
    sealed_ = true;
    first_unused_ = sealed->first_unused;
    failures_ = 0;
    round_ = {};
    ask();
  } else if (reply == nullptr) {
    on_wake();
  } else {
    *reply ? on_reply(**reply) : fail(reply->error());
  }
  // A grant begins or grows only by the reply to the pending request, and a continued one keeps
  // its node and its start.
  INVARIANT(answers || (!actions_.open && !actions_.extend));
  INVARIANT(!actions_.extend || (before && before->node == actions_.extend->node &&
                                 before->from == actions_.extend->from));
  return std::exchange(actions_, {});
}

void ClientLease::on_wake() {
  // If the wall clock has stepped forward, the grant ends before the renewal is due, so renew now.
  if (grant_ && failures_ == 0 &&
      tick_at(config_.layout, now_.wall) + grant_->drift_ticks >= grant_->until) {
    wake_at_ = std::min(wake_at_, sent_ + 20ms);
  }
  now_.boot < wake_at_ ? rest_until(wake_at_) : ask();
}

void ClientLease::on_reply(const ServiceReply& reply) {
  const auto answers = check_nonce(reply, nonce_, config_.location.registry);
  if (!answers) return fail(answers.error());
  if (!reply.receipt.empty()) config_.receipt = reply.receipt;
  if (reply.refusal) return on_refusal(*reply.refusal);
  if (sealed_) {
    if (reply.released.value_or(false)) {
      report(
          EventKind::released, Severity::info,
          fmt::format("released node {} of {}", grant_.value().node, config_.location.describe()));
    }
    actions_.next = Stop{};
  } else if (reply.grant && reply.grant->layout.same_bits(config_.layout)) {
    on_grant(*reply.grant);
  } else {
    fail(Error(ErrorCode::namespace_mismatch,
               config_.location.registry + " gave no grant in the layout " + config_.layout.name() +
                   "; list only instances that serve one namespace"));
  }
}

void ClientLease::on_grant(const GrantTerms& terms) {
  const bool continued =
      terms.continued && grant_ && terms.node == grant_->node && terms.from == grant_->until;
  if (grant_ && !continued) {
    report(EventKind::node_lost, Severity::warning,
           fmt::format("lost node {} of {}, as happens after a pause or a lost reply; the service "
                       "gave another grant",
                       grant_->node, config_.location.describe()));
  }
  // The deadline counts from when the request was sent, because the write may have landed at once.
  grant_ = {terms.node, continued ? grant_.value().from : terms.from, terms.until,
            sent_ + terms.valid, terms.drift_ticks};
  (continued ? actions_.extend : actions_.open) = grant_;
  if (continued) {
    ++status_.renewals;
    report(EventKind::renewed, status_.trouble ? Severity::info : Severity::debug,
           "renewed the lease on node " + std::to_string(terms.node));
  } else {
    report(
        EventKind::claimed, Severity::info,
        fmt::format("claimed node {} of {} from {} as {}", terms.node, config_.location.describe(),
                    format_time(start_of(terms.layout, terms.from)), describe(config_.self)));
    const auto warning = lifetime_warning(terms.layout, now_.wall);
    if (++status_.claims == 1 && warning)
      report(EventKind::lifetime_warning, Severity::warning, *warning);
  }
  granted_ = sent_;
  valid_ = terms.valid;
  failures_ = 0;
  round_ = {};
  status_.trouble.reset();
  status_.clock_offset = terms.clock_offset;
  status_.write_latency = std::chrono::ceil<std::chrono::microseconds>(now_.boot - sent_);
  rest_until(sent_ + terms.renew);
}

void ClientLease::on_refusal(const Refusal& refusal) {
  status_.too_many_nodes = refusal.too_many_nodes;
  if (refusal.revoked && grant_ && grant_->deadline > now_.boot) {
    grant_->deadline = now_.boot;
    actions_.extend = grant_;
  }
  if (refusal.floor_left == 0ms) return fail(refusal.error, refusal.retry);
  status_.floor_passes = now_.boot + refusal.floor_left;
  status_.floor_distance = std::max(status_.floor_distance, refusal.floor_left);
  fail(refusal.error.with_retry_after(refusal.floor_left), refusal.retry);
}

void ClientLease::ask() {
  if (sealed_ && (!grant_ || failures_ >= std::max(config_.instances, 3))) {
    actions_.next = Stop{};
    return;
  }
  // Once a node is held, a request that hangs must leave time for another before the deadline.
  milliseconds wait = grant_ ? std::min(config_.timeout, valid_ / 3) : config_.timeout;
  // Closing takes 3 s at most, in which a second instance must get its turn.
  if (sealed_ && config_.instances > 1) wait = std::min<milliseconds>(wait, 1s);
  nonce_ = config_.fresh_token();
  sent_ = now_.boot;
  ++status_.writes;
  GrantRequest request{{nonce_, config_.receipt, config_.location.name,
                        std::clamp(wait, Envelope::shortest_wait, Envelope::longest_wait)},
                       config_.self,
                       grant_ ? std::chrono::ceil<milliseconds>(now_.boot - granted_) : 0ms,
                       first_unused_,
                       config_.max_drift,
                       sealed_};
  request.self.clock = now_.wall;
  actions_.next = std::move(request);
}

/// Tries the next instance at once. When all have failed, it reports the trouble and pauses.
void ClientLease::fail(const Error& why, milliseconds least_pause) {
  ++status_.failures;
  failures_ = std::min(failures_ + 1, 100 * config_.instances);
  const auto goes_on = round_.note_failure(why, config_.instances);
  if (goes_on) {
    report(EventKind::registry_failed, Severity::debug, why.what());
    return ask();
  }
  const Error& trouble = goes_on.error();
  const bool news = !status_.trouble || status_.trouble->code() != trouble.code();
  if (trouble.code() == ErrorCode::no_free_node) {
    if (news) report(EventKind::waiting, Severity::info, trouble.what());
  } else if (trouble.code() == ErrorCode::clock_untrusted) {
    report(EventKind::clock_untrusted, news ? Severity::error : Severity::debug, trouble.what());
  } else {
    report(EventKind::registry_failed, news ? Severity::warning : Severity::debug, trouble.what());
  }
  status_.trouble = trouble;
  const milliseconds longest = grant_ ? std::min<milliseconds>(valid_ / 13, 1s) : 1s;
  rest_until(now_.boot + std::max<std::chrono::microseconds>(
                             jitter_.backoff(failures_ / config_.instances, longest), least_pause));
}

void ClientLease::rest_until(BootTime time) {
  wake_at_ = time;
  actions_.next = Sleep{wake_at_};
}

void ClientLease::report(EventKind kind, Severity severity, std::string message) {
  const auto node = grant_ ? std::optional(grant_->node) : std::nullopt;
  actions_.events.push_back({kind, severity, std::move(message), node});
}

}  // namespace oncely
