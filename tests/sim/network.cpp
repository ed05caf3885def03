#include "sim/network.hpp"

namespace oncely::sim {

using namespace std::chrono_literals;

void Network::call(const Actor& caller, Store& store, Request request,
                   std::function<void(Reply)> answer) {
  calls_.push_back(
      std::make_unique<Call>(Call{caller, store, std::move(request), std::move(answer)}));
  Call& call = *calls_.back();
  const bool reads = std::holds_alternative<Read>(call.request);
  world_.note(caller.name, "sends a {} to {}", reads ? "read" : "CAS", store.location().registry);
  world_.after(timeout(), &caller, [&call, reads] {
    const Error silence = Error::fixed(ErrorCode::registry_unavailable, "no answer in time");
    finish(call, reads ? Reply(Result<Snapshot>(silence)) : Reply(Result<Written>(silence)));
  });
  const auto deliver = [this, &call] { arrive(call); };
  if (strikes(call, Tally::requests_lost, "loses the request")) return;
  world_.after(delay(strikes(call, Tally::requests_late, "delays the request")), nullptr, deliver);
  if (strikes(call, Tally::requests_repeated, "repeats the request")) {
    world_.after(delay(world_.dice.one_in(2)), nullptr, deliver);
  }
}

bool Network::strikes(const Call& call, Tally fault, std::string_view what) {
  if (!world_.dice.percent(fault_percent)) return false;
  world_.count(fault);
  world_.note("network", "{} of {}", what, call.caller.name);
  return true;
}

Span Network::delay(bool late) { return world_.dice.between(100us, late ? latest() : beat_ / 50); }

void Network::arrive(Call& call) {
  if (world_.now() < call.store.down_until) return;
  // A request may be so late that it reaches the server that took over. But no client sends one
  // write to two servers, so a repeated request can reach only the first.
  if (call.server.value_or(call.store.server()) != call.store.server()) return;
  call.server = call.store.server();
  Reply reply = serve(call);
  if (strikes(call, Tally::replies_lost, "loses the reply to the request")) return;
  const bool late = strikes(call, Tally::replies_late, "delays the reply to the request");
  world_.after(delay(late), &call.caller,
               [&call, reply = std::move(reply)]() mutable { finish(call, std::move(reply)); });
}

Network::Reply Network::serve(Call& call) {
  Store& store = call.store;
  if (const auto* write = std::get_if<Write>(&call.request)) {
    const Written written = store.apply(*write);
    if (call.caller.awaits_replicas && write->key == Namespace::key) store.replicate();
    return Result<Written>(written);
  }
  if (call.caller.awaits_replicas && std::get<Read>(call.request).keys.empty()) store.replicate();
  const bool stale = strikes(call, Tally::stale_reads, "gives a lagging replica the read");
  return Result<Snapshot>(store.read_as_of(std::get<Read>(call.request),
                                           stale ? store.some_recent_past() : store.writes()));
}

void Network::finish(Call& call, Reply reply) {
  if (const auto answer = std::exchange(call.answer, nullptr)) answer(std::move(reply));
}

}  // namespace oncely::sim
