#include "sim/instances.hpp"

#include <algorithm>

namespace oncely::sim {
namespace {

using namespace std::chrono_literals;

const Envelope& envelope_of(const Instances::Request& request) {
  return std::visit([](const auto& body) -> const Envelope& { return body.envelope; },
                    request.body);
}

std::string claim_in(const Holding& held) { return held.token.substr(0, held.token.find('.')); }

}  // namespace

void Instances::ask(Request asked) {
  Request& request = requests_.emplace_back(std::move(asked));
  world_.note(request.client.name, "asks the service");
  world_.after(envelope_of(request).wait, &request.client, [&request] {
    finish(request, Error::fixed(ErrorCode::registry_unavailable, "no answer in time"));
  });
  const auto deliver = [this, &request] { arrive(request); };
  if (strikes(request, Tally::requests_lost, "loses the request")) return;
  world_.after(delay(strikes(request, Tally::asks_late, "delays the request")), nullptr, deliver);
  if (strikes(request, Tally::asks_repeated, "repeats the request")) {
    world_.after(delay(world_.dice.one_in(2)), nullptr, deliver);
  }
}

bool Instances::strikes(const Request& request, Tally fault, std::string_view what) {
  if (!world_.dice.percent(network_.fault_percent)) return false;
  world_.count(fault);
  world_.note("service", "{} of {}", what, request.client.name);
  return true;
}

Span Instances::delay(bool late) {
  return world_.dice.between(100us, late ? network_.latest() : beat_ / 500);
}

void Instances::arrive(Request& request) {
  Handling& handling = handlings_.emplace_back(
      Handling{{fmt::format("s{}", handlings_.size() + 1)}, request, Host(world_, 1h)});
  // An instance's own clock must not matter.
  if (world_.dice.percent(network_.fault_percent))
    handling.host.set_error(world_.dice.between(-1h, 1h));
  world_.note(handling.name, "takes a request of {}", request.client.name);
  const Grantor::Config config{request.store.location(), request.space, NodeRange{0, UINT32_MAX},
                               world_.dice.below(4),     true,          world_.dice.next(),
                               world_.kernel()};
  const Receipt receipt = decode_receipt(envelope_of(request).receipt).value_or(Receipt());
  if (const auto* block = std::get_if<BlockRequest>(&request.body)) {
    handling.grantor = std::make_unique<BlockGrantor>(config, *block, receipt);
  } else {
    const auto& grant = std::get<GrantRequest>(request.body);
    handling.grantor =
        std::make_unique<NodeGrantor>(config, grant, receipt, handling.host.now().boot);
    for (Given& given : given_) {
      if (grant.release && receipt.holding && given.claim == claim_in(*receipt.holding))
        given.until = std::min(given.until, grant.first_unused);
    }
  }
  step(handling, Wake{});
}

void Instances::step(Handling& handling, const Grantor::Input& input) {
  Request& request = handling.request;
  Grantor::Actions actions = handling.grantor->step(input, handling.host.now());
  request.on_events(actions.events);
  if (auto* done = std::get_if<ServiceReply>(&actions.next))
    return reply(handling, std::move(*done));
  if (world_.dice.one_in(3) && strikes(request, Tally::instances_stopped, "stops in the request")) {
    const Error slow = Error::fixed(ErrorCode::registry_unavailable, "the registry is too slow");
    if (world_.dice.one_in(3)) return reply(handling, handling.grantor->refuse(slow));
    handling.dead = world_.dice.one_in(2);
    handling.paused_until = world_.now() + delay(true);
  }
  if (const auto* sleep = std::get_if<Sleep>(&actions.next)) {
    const Span left = std::chrono::ceil<Span>(sleep->until - handling.host.now().boot);
    return world_.after(std::max(left, 0us), &handling,
                        [this, &handling] { step(handling, Wake{}); });
  }
  const auto* write = std::get_if<Write>(&actions.next);
  if (write != nullptr) request.on_write(*write);
  network_.call(handling, request.store,
                write != nullptr ? Network::Request(*write) : std::get<Read>(actions.next),
                [this, &handling](Network::Reply outcome) {
                  std::visit([&](auto& result) { step(handling, std::move(result)); }, outcome);
                });
}

void Instances::reply(Handling& handling, ServiceReply reply) {
  Request& request = handling.request;
  const Receipt receipt = handling.grantor->receipt();
  reply.nonce = envelope_of(request).nonce;
  reply.receipt = encode(receipt);
  world_.note(handling.name, "replies {}", to_json(reply, ""));
  if (reply.grant) {
    world_.count(reply.grant->continued ? Tally::grants_continued : Tally::grants_claimed);
    check_overlap(*reply.grant, receipt.holding.value());
  }
  if (strikes(request, Tally::answers_doubled, "doubles the reply to the request")) {
    world_.after(delay(true), nullptr, [this, &request, reply] { replay(reply, request); });
  }
  if (strikes(request, Tally::answers_lost, "loses the reply to the request")) return;
  world_.after(delay(strikes(request, Tally::answers_late, "delays the reply to the request")),
               &request.client, [&request, reply = std::move(reply)] { finish(request, reply); });
}

/// Gives a reply to the latest request that is still waiting, as a proxy with a cache might. A twin
/// that was copied with the original request under way is spared, since it has the same nonce.
void Instances::replay(const ServiceReply& reply, const Request& original) {
  const auto waiting = std::find_if(requests_.rbegin(), requests_.rend(), [&](const Request& one) {
    return one.answer && !one.client.dead &&
           (&one.client == &original.client || envelope_of(one).nonce != reply.nonce);
  });
  if (waiting == requests_.rend()) return;
  world_.note("service", "gives {} an old reply", waiting->client.name);
  world_.after(0us, &waiting->client, [&request = *waiting, reply] { finish(request, reply); });
}

void Instances::check_overlap(const GrantTerms& grant, const Holding& held) {
  for (const Given& other : given_) {
    if (!replies_must_differ_ || other.node != grant.node) continue;
    if (std::max(other.from, grant.from) >= std::min(other.until, grant.until)) continue;
    throw Violation{"replies", fmt::format("two replies gave tick {} of node {}",
                                           std::max(other.from, grant.from).count, grant.node)};
  }
  given_.push_back({claim_in(held), grant.node, grant.from, grant.until});
}

void Instances::finish(Request& request, Result<ServiceReply> reply) {
  if (const auto answer = std::exchange(request.answer, nullptr)) answer(std::move(reply));
}

}  // namespace oncely::sim
