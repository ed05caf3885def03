#include "server/granting.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "namespaces/host_marks.hpp"
#include "os/clocks.hpp"
#include "os/entropy.hpp"
#include "server/limits.hpp"
#include "server/receipt_seal.hpp"
#include "text/strings.hpp"

namespace oncely::server {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

bool namespace_is_gone(const ServiceReply& reply) {
  return reply.refusal && (reply.refusal->error.code() == ErrorCode::namespace_missing ||
                           reply.refusal->error.code() == ErrorCode::namespace_mismatch);
}

}  // namespace

Granting::Granting(const Config& config, bool exposed, EventHandler on_event)
    : config_(config),
      served_(config, exposed),
      opened_(served_.opened()),
      on_event_(std::move(on_event)),
      next_probe_(os::random_number()) {}

Granting::Line Granting::open_line() const {
  auto registry = open_registry(opened_.address).value();
  if (!opened_.host_marks.empty()) {
    registry = with_host_marks(std::move(registry), opened_.host_marks, opened_.space.layout,
                               MarksOf::clients);
  }
  return {std::move(registry), Predecessors(opened_.options.history)};
}

std::optional<ServiceReply> Granting::answer(ClientRequest& request, Line& line, bool may_search,
                                             const std::function<bool()>& give_up) {
  const NamespaceLocation& location = opened_.address.location;
  if (traits_of(location).service) {
    return refusal_for(Error(ErrorCode::registry_read_only,
                             "this service is itself a client of " + location.registry +
                                 "; send clients there, or give this service a real registry"));
  }
  if (const std::string& name = request.envelope().namespace_name;
      !name.empty() && name != location.name) {
    const Error other(ErrorCode::namespace_mismatch,
                      fmt::format("this service serves namespace \"{}\", not {}; name that "
                                  "namespace, or use another service",
                                  location.name, in_quotes(name)));
    return ServiceReply{.refusal = Refusal{other}};
  }
  const auto left = std::chrono::floor<milliseconds>(request.after(90) - os::boot_now());
  const milliseconds timeout = std::clamp(left, 0ms, opened_.options.registry_timeout);
  Job job{request, line, Deadline(timeout, give_up), served_.current()};
  const auto receipt = open_receipt(job);
  if (!receipt) return refusal_for(receipt.error());
  if (!*receipt) {
    // A namespace that was created again knows nothing of the client's grant, so the grant ends.
    const Error foreign(ErrorCode::namespace_mismatch,
                        fmt::format("the client's receipt is not from {}; list only instances of "
                                    "one namespace, or restart the client if it was created anew",
                                    location.describe()));
    report({EventKind::registry_failed, Severity::error, foreign.what(), {}});
    return ServiceReply{.refusal = Refusal{.error = foreign, .revoked = true}};
  }
  std::optional<ServiceReply> reply;
  if (const auto* block = std::get_if<BlockRequest>(&request.body)) {
    if (const auto valid = check_name("counter", block->counter); !valid)
      return refusal_for(valid.error());
    BlockGrantor grantor(grantor_config(job), *block, receipt->value());
    reply = drive(job, grantor, [] { return std::nullopt; });
  } else {
    reply = answer_for_node(job, receipt->value(), may_search);
  }
  if (reply && namespace_is_gone(*reply) && served_.follow_successor(*line.registry, job.space)) {
    reply = refusal_for(Error(ErrorCode::registry_unavailable,
                              location.describe() + " was deleted, and is now new; ask again"));
  }
  return reply;
}

/// Returns nothing if the receipt belongs to another namespace.
Result<std::optional<Receipt>> Granting::open_receipt(Job& job) {
  const std::string& sealed = job.request.envelope().receipt;
  if (auto receipt = unseal(sealed, job.space)) return receipt;
  if (std::holds_alternative<GrantRequest>(job.request.body) && served_.is_from_deleted(sealed))
    return std::optional(Receipt());
  // The receipt may come from the new side of a move that this instance has not heard of yet.
  const Snapshot snapshot =
      TRY(job.line.registry->read({{std::string(Namespace::key)}}, job.deadline));
  served_.follow(TRY(namespace_in(snapshot, opened_.address.location)));
  job.space = served_.current();
  return unseal(sealed, job.space);
}

std::optional<ServiceReply> Granting::answer_for_node(const Job& job, const Receipt& receipt,
                                                      bool may_search) {
  auto& request = std::get<GrantRequest>(job.request.body);
  NodeGrantor grantor(grantor_config(job), request, receipt, job.request.arrived);
  bool searched = false;
  ServiceReply reply = drive(job, grantor, [&]() -> std::optional<ServiceReply> {
    if (!grantor.claiming() || std::exchange(searched, true)) return std::nullopt;
    return may_search ? limit_nodes(job, request, grantor) : grantor.refuse(cancelled_error());
  });
  served_.follow(grantor.space());
  if (reply.refusal) reply.refusal->revoked = job.request.revoked |= reply.refusal->revoked;
  if (searched && !may_search) {
    request.envelope.receipt = reply.receipt;
    return std::nullopt;
  }
  if (reply.grant) census_.note(*reply.grant, request.self);
  if (reply.released.value_or(false)) census_.forget(receipt.holding.value().node);
  // The node after the last one that was found free is the likeliest to be free too. A search that
  // found none may have run out of time, so the next one must start elsewhere.
  const NodeRange nodes = nodes_for_clients(grantor.space().nodes, config_.client_nodes);
  if (searched)
    next_probe_ = reply.grant ? reply.grant->node + 1 - nodes.first : os::random_number();
  return reply;
}

/// Returns a refusal if the client's process may have no further node.
std::optional<ServiceReply> Granting::limit_nodes(const Job& job, const GrantRequest& request,
                                                  const NodeGrantor& grantor) {
  const NodeRange nodes = nodes_for_clients(grantor.space().nodes, config_.client_nodes);
  const std::uint64_t half = nodes.first <= nodes.last ? size_of(nodes) / 2 : 0;
  const std::uint64_t limit = config_.max_nodes_per_client.value_or(
      std::clamp<std::uint64_t>(half, 1, limits::nodes_per_client));
  const auto held =
      census_.count(request.self, limit, *job.line.registry, grantor.space(), job.deadline);
  if (!held) return grantor.refuse(held.error());
  if (*held < limit) return std::nullopt;
  const Error why(
      ErrorCode::no_free_node,
      fmt::format("{} has {} held or quarantined, and this service allows one process {}\n"
                  "  open one generator and share it; if these are different processes, give each "
                  "its own label; or raise --max-nodes-per-client",
                  describe(request.self), *held == 1 ? "1 node" : fmt::format("{} nodes", *held),
                  limit));
  report({EventKind::waiting, Severity::warning, why.what(), {}});
  ServiceReply reply = grantor.refuse(why);
  reply.refusal.value().too_many_nodes = true;
  reply.refusal.value().retry = 200ms;
  return reply;
}

/// `before_call` may end the work by returning a reply.
ServiceReply Granting::drive(const Job& job, Grantor& grantor,
                             const std::function<std::optional<ServiceReply>()>& before_call) {
  Registry& registry = *job.line.registry;
  std::optional<ServiceReply> reply;
  for (Grantor::Input input = Wake{}; !reply;) {
    Grantor::Actions actions = grantor.step(input, opened_.clock().now());
    for (const Event& event : actions.events) report(event);
    if (auto* done = std::get_if<ServiceReply>(&actions.next)) {
      if (done->grant && actions.replaced)
        job.line.predecessors.add(done->grant->node, std::move(*actions.replaced));
      reply = std::move(*done);
    } else if (os::boot_now() > job.request.after(75) || job.deadline.passed()) {
      // A write that starts now could end after the client has given up, and so waste a node.
      reply = grantor.refuse(Error(ErrorCode::registry_unavailable,
                                   registry.location().registry + " is too slow; ask again"));
    } else if (reply = before_call(); reply) {
      break;
    } else if (const auto* read = std::get_if<Read>(&actions.next)) {
      input = without_throwing([&] { return registry.read(*read, job.deadline); });
    } else if (const auto* write = std::get_if<Write>(&actions.next)) {
      input = without_throwing([&] { return registry.cas(*write, job.deadline); });
    } else {
      std::this_thread::sleep_for(std::get<Sleep>(actions.next).until - os::boot_now());
      input = Wake{};
    }
  }
  reply->receipt = seal(grantor.receipt(), job.space);
  return std::move(*reply);
}

void Granting::record_predecessors(Line& line, const std::function<bool()>& give_up) {
  if (line.predecessors.empty()) return;
  for (const Event& event : line.predecessors.record(*line.registry, served_.current(),
                                                     Deadline(1s, give_up), give_up())) {
    on_event_(event);
  }
}

/// Every change of a node's holder is logged. Trouble is logged once in 10 s for each kind, because
/// all clients meet it at once.
void Granting::report(const Event& event) {
  if (event.severity == Severity::debug) return;
  const bool about_holder = event.kind == EventKind::claimed || event.kind == EventKind::released ||
                            event.kind == EventKind::node_lost;
  const bool hidden_loss =
      event.kind == EventKind::rolled_back && event.severity == Severity::error;
  if (!about_holder && !hidden_loss) {
    const std::lock_guard lock(mutex_);
    BootTime& quiet_until = quiet_until_.at(static_cast<std::size_t>(event.kind));
    if (os::boot_now() < quiet_until) return;
    quiet_until = os::boot_now() + 10s;
  }
  on_event_(event);
}

bool Granting::needs_search(const ClientRequest& request) const {
  const auto* grant = std::get_if<GrantRequest>(&request.body);
  if (grant == nullptr || grant->release) return false;
  return !unseal(grant->envelope.receipt, served_.current()).value_or(Receipt()).holding;
}

NamespaceReply Granting::describe_namespace() const {
  NamespaceReply reply{opened_.address.location.name, served_.current()};
  reply.space.identity = seal({}, reply.space);
  return reply;
}

Grantor::Config Granting::grantor_config(const Job& job) const {
  return {opened_.address.location,
          job.space,
          config_.client_nodes,
          next_probe_,
          opened_.options.check_clock,
          os::random_number(),
          os::random_token,
          !opened_.host_marks.empty()};
}

}  // namespace oncely::server
