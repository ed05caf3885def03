#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <variant>

#include "protocol/grantor.hpp"
#include "server/node_census.hpp"
#include "server/served_namespace.hpp"
#include "server/server.hpp"
#include "snowflake/predecessors.hpp"

namespace oncely::server {

/// A client's request for a grant, a release or a block.
struct ClientRequest {
  std::variant<GrantRequest, BlockRequest> body;
  BootTime arrived;
  bool revoked = false;  ///< An earlier part of the work on this request has revoked the grant.

  [[nodiscard]] const Envelope& envelope() const {
    return std::visit([](const auto& one) -> const Envelope& { return one.envelope; }, body);
  }
  /// Returns the time by which `percent` of the client's wait has passed.
  [[nodiscard]] BootTime after(int percent) const {
    return arrived + envelope().wait * percent / 100;
  }
};

/// Answers clients' requests, by driving a Grantor against the registry. Several threads may answer
/// at once, each on a Line of its own.
class Granting {
 public:
  /// A connection to the registry, and the holders that its claims have yet to add to the history.
  struct Line {
    std::unique_ptr<Registry> registry;
    Predecessors predecessors;
  };

  /// `exposed` says that other hosts can reach the service. `on_event` gets the events for the log.
  Granting(const Config& config, bool exposed, EventHandler on_event);

  /// It connects to nothing yet.
  [[nodiscard]] Line open_line() const;

  /// The reply comes within nine tenths of the client's wait, or soon after `give_up` returns true.
  /// If the request needs a search and `may_search` is false, it returns nothing. Then `request`
  /// has been changed, so that a later call begins with the search.
  std::optional<ServiceReply> answer(ClientRequest& request, Line& line, bool may_search,
                                     const std::function<bool()>& give_up);

  /// Adds to the history. Call it once the reply has been handed over.
  void record_predecessors(Line& line, const std::function<bool()>& give_up);

  /// Returns whether the request will search for a free node, which can take many reads.
  [[nodiscard]] bool needs_search(const ClientRequest& request) const;

  /// Returns the reply to GET /v1/namespace.
  [[nodiscard]] NamespaceReply describe_namespace() const;

 private:
  struct Job {
    ClientRequest& request;
    Line& line;
    Deadline deadline;
    Namespace space;
  };

  Result<std::optional<Receipt>> open_receipt(Job& job);
  std::optional<ServiceReply> answer_for_node(const Job& job, const Receipt& receipt,
                                              bool may_search);
  ServiceReply drive(const Job& job, Grantor& grantor,
                     const std::function<std::optional<ServiceReply>()>& before_call);
  std::optional<ServiceReply> limit_nodes(const Job& job, const GrantRequest& request,
                                          const NodeGrantor& grantor);
  void report(const Event& event);
  [[nodiscard]] Grantor::Config grantor_config(const Job& job) const;

  const Config& config_;
  ServedNamespace served_;
  const SnowflakeConfig& opened_;
  const EventHandler on_event_;
  NodeCensus census_;
  std::atomic<std::uint64_t> next_probe_;

  std::mutex mutex_;                        // It guards `quiet_until_`.
  std::array<BootTime, 32> quiet_until_{};  // For each EventKind, when it may be logged again.
};

}  // namespace oncely::server
