#include "protocol/grantor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "protocol/clock_check.hpp"
#include "time/times.hpp"

namespace oncely {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

/// The client waits out any longer pause, so that it does not occupy a connection to the registry.
constexpr auto longest_sleep = 100ms;

milliseconds time_until(BootTime later, BootTime now) {
  return std::max(std::chrono::ceil<milliseconds>(later - now), 0ms);
}

Lease::Config lease_config(const Grantor::Config& config, const GrantRequest& request) {
  return {
      config.location,
      config.space,
      config.first_probe,
      request.max_drift,
      config.check_clock,
      request.self,
      config.seed,
      config.fresh_token,
      config.reserved_is_complete,
      [chosen = config.client_nodes](NodeRange owned) { return nodes_for_clients(owned, chosen); },
      request.first_unused};
}

Refill::Config refill_config(const Grantor::Config& config, const BlockRequest& request,
                             const std::optional<Drawing>& last) {
  const std::uint64_t size = std::max<std::uint64_t>(request.count, 1);
  Refill::Config refill{{config.location}, request.counter,   size, size,
                        config.seed,       config.fresh_token};
  if (last) {
    refill.pins = {Refill::Pin{config.space.identity, last->stride, last->offset}};
    refill.acknowledged = last->mark;
  }
  return refill;
}

/// Copies a machine's Sleep, Read or Write. It returns false for any other action.
bool pass_on(const auto& from, decltype(Grantor::Actions::next)& to) {
  return std::visit(
      [&to]<typename Action>(const Action& action) {
        constexpr bool fits = std::is_assignable_v<decltype(to), const Action&>;
        if constexpr (fits) to = action;
        return fits;
      },
      from);
}

Error contended(const NamespaceLocation& location) {
  return {ErrorCode::registry_unavailable,
          "too many writers compete in " + location.describe() + "; ask again"};
}

}  // namespace

ServiceReply refusal_for(const Error& why) {
  std::string message(why.message());
  switch (why.code()) {
    case ErrorCode::namespace_moved:
      message += "\n  that advice is for the service; its clients need no change";
      break;
    case ErrorCode::namespace_missing:
      message += "\n  if it is created anew, restart the service first, and then its clients";
      break;
    case ErrorCode::namespace_mismatch:
      message += "\n  restart the service first, and then its clients";
      break;
    case ErrorCode::system: message += "\n  the service has failed, and not its client"; break;
    default: break;
  }
  return {.refusal = Refusal{Error(why.code(), std::move(message))}};
}

NodeRange nodes_for_clients(NodeRange owned, std::optional<NodeRange> chosen) {
  if (chosen) return {std::max(owned.first, chosen->first), std::min(owned.last, chosen->last)};
  return {owned.first + static_cast<std::uint32_t>((size_of(owned) + 63) / 64), owned.last};
}

NodeGrantor::NodeGrantor(const Config& config, GrantRequest request, const Receipt& receipt,
                         BootTime arrived)
    : config_(config),
      request_(std::move(request)),
      last_until_(receipt.holding ? receipt.holding->until : Tick()),
      arrived_(arrived),
      lease_(lease_config(config, request_)) {
  lease_.resume(receipt, arrived - request_.age);
}

/// The client mints by its own wall clock, so the lease goes by that clock too.
Now NodeGrantor::client_time(Now now) const {
  return {request_.self.clock + std::chrono::floor<milliseconds>(now.boot - arrived_), now.boot};
}

Grantor::Actions NodeGrantor::step(const Input& input, Now now) {
  const auto* snapshot = std::get_if<Result<Snapshot>>(&input);
  if (snapshot != nullptr && *snapshot && !std::exchange(clock_checked_, true)) {
    const auto agreed = check_client_clock((*snapshot)->store, now);
    if (!agreed) return {refuse(agreed.error())};
    const WallTime furthest = request_.self.clock + 2 * Namespace::longest_lease;
    if (!request_.release && request_.first_unused > tick_at(space().layout, furthest)) {
      return {refuse(Error(ErrorCode::invalid_argument,
                           "\"first_unused\" lies days ahead; give a tick, and not a Unix time"))};
    }
  }
  const bool sealing = !std::exchange(started_, true) && request_.release;
  Lease::Actions done =
      lease_.step(sealing ? Lease::Input(Lease::Sealed{request_.first_unused})
                          : std::visit([](const auto& one) { return Lease::Input(one); }, input),
                  client_time(now));
  sent_ = now.boot;
  revoked_ = revoked_ || done.fenced;
  Actions actions{{}, std::move(done.events), std::move(done.replaced)};
  const auto* sleep = std::get_if<Sleep>(&done.next);
  if (const auto& grant = done.open ? done.open : done.extend; grant && !done.fenced) {
    actions.next =
        ServiceReply{.grant = terms(*grant, !done.open, std::get<Sleep>(done.next).until)};
  } else if (sleep != nullptr &&
             (lease_.status().trouble || sleep->until > now.boot + longest_sleep)) {
    actions.next = refuse_for_now(sleep->until, now);
  } else if (!pass_on(done.next, actions.next)) {
    const bool released = std::ranges::count(actions.events, EventKind::released, &Event::kind) > 0;
    actions.next = ServiceReply{.released = released};
  }
  return actions;
}

/// Refuses a wrong clock before the lease asks the other holders about it, which takes a read of
/// every slot. They are asked only if the service's own clock disagrees with the registry's too. A
/// client cannot switch the check off, since it could then use up nodes for years.
Result<void> NodeGrantor::check_client_clock(const StoreState& store, Now now) const {
  const Now client = client_time(now);
  milliseconds offset = client.wall - now.wall;
  std::string_view witness = "the service's";
  if (store.clock && request_.release) return {};
  if (store.clock && config_.check_clock) {
    if (registry_agrees(store, sent_, client) || !registry_agrees(store, sent_, now)) return {};
    offset = clock_offset(*store.clock, sent_, client);
    witness = "the registry's";
  } else if (std::chrono::abs(offset) <= clock_tolerance) {
    return {};
  }
  return Error(ErrorCode::clock_untrusted,
               fmt::format("the client's clock is {} {} {}; set the clock (is NTP running?)",
                           format_duration(std::chrono::abs(offset)),
                           offset > 0ms ? "ahead of" : "behind", witness));
}

GrantTerms NodeGrantor::terms(const Grant& grant, bool continued, BootTime renew_at) const {
  const milliseconds lease = space().lease;
  // A reply holds only the ticks that its own write has added, so that no two replies overlap.
  return {.node = grant.node,
          .from = continued ? last_until_ : grant.from,
          .until = grant.until,
          .continued = continued,
          .valid = lease * 9 / 10,
          .renew = std::min(time_until(renew_at, arrived_), lease / 2),
          .drift_ticks = grant.drift_ticks,
          .layout = space().layout,
          .clock_offset = lease_.status().clock_offset};
}

ServiceReply NodeGrantor::refuse(const Error& why) const {
  ServiceReply reply = refusal_for(why);
  reply.refusal.value().revoked = revoked_;
  return reply;
}

ServiceReply NodeGrantor::refuse_for_now(BootTime retry_at, Now now) const {
  const Lease::Status& status = lease_.status();
  ServiceReply reply = refuse(status.trouble.value_or(contended(config_.location)));
  Refusal& refusal = reply.refusal.value();
  if (!lease_.nodes()) {
    const NodeRange nodes = nodes_for_clients(space().nodes, config_.client_nodes);
    refusal.error = Error(
        ErrorCode::namespace_mismatch,
        nodes.first > nodes.last
            ? fmt::format(
                  "the service has no node of {} to give to clients; see its --client-nodes",
                  config_.location.describe())
            : fmt::format("the service gives clients only the nodes {}; choose among those, or "
                          "change its --client-nodes",
                          describe(nodes)));
  }
  refusal.retry = time_until(retry_at, now.boot);
  if (status.floor_passes) refusal.floor_left = time_until(*status.floor_passes, now.boot);
  return reply;
}

BlockGrantor::BlockGrantor(const Config& config, const BlockRequest& request,
                           const Receipt& receipt)
    : config_(config),
      counter_(request.counter),
      count_(request.count),
      drawing_(receipt.drawing && receipt.drawing->counter == counter_ ? receipt.drawing
                                                                       : std::nullopt),
      refill_(refill_config(config, request, drawing_)) {}

Grantor::Actions BlockGrantor::step(const Input& input, Now now) {
  Refill::Input next_input = Refill::Demand{std::min<std::uint64_t>(count_, 1)};
  if (const auto* written = std::get_if<Result<Written>>(&input)) next_input = *written;
  if (const auto* snapshot = std::get_if<Result<Snapshot>>(&input)) next_input = *snapshot;
  Refill::Actions done = refill_.step(next_input, now);
  Actions actions{{}, std::move(done.events)};
  const Refill::Status& status = refill_.status();
  const auto& pin = refill_.pin(0);
  const auto* sleep = std::get_if<Sleep>(&done.next);
  if (pin && pin->identity != config_.space.identity) {
    actions.next =
        refuse(Error(ErrorCode::namespace_mismatch,
                     config_.location.describe() + " was created anew; restart the program"));
  } else if (status.trouble) {
    ServiceReply reply = refuse(*status.trouble);
    if (sleep != nullptr) reply.refusal.value().retry = time_until(sleep->until, now.boot);
    actions.next = std::move(reply);
  } else if (pin && sleep != nullptr && sleep->until == BootTime::max()) {
    const Block block = done.block.value_or(Block{0, pin->stride, 0});
    if (done.block) drawing_ = {counter_, block.at(block.count - 1), pin->stride, pin->offset};
    actions.next = ServiceReply{.block = BlockTerms{block, pin->offset}};
  } else if (sleep != nullptr && sleep->until > now.boot + longest_sleep) {
    actions.next = refuse(contended(config_.location));
  } else {
    pass_on(done.next, actions.next);
  }
  return actions;
}

}  // namespace oncely
