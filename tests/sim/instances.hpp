#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <variant>

#include "protocol/grantor.hpp"
#include "sim/host.hpp"
#include "sim/network.hpp"

namespace oncely::sim {

/// The instances of the service, and the network between them and their clients. Each copy of a
/// request that arrives gets a production Grantor, on an instance that may pause or die at any
/// step. A reply may be lost or late, or may come again in answer to any client's later request.
class Instances {
 public:
  struct Request {
    const Actor& client;
    Store& store;
    Namespace space;  ///< The namespace as the instance read it at its start.
    std::variant<GrantRequest, BlockRequest> body;
    /// It is called once, with an error if no reply came within the request's wait.
    std::function<void(Result<ServiceReply>)> answer;
    /// These two show the client's checks what an instance does on its behalf.
    std::function<void(const Write&)> on_write;
    std::function<void(const std::vector<Event>&)> on_events;
  };

  /// If `replies_must_differ`, it is a violation for two replies to overlap, even if one is lost.
  Instances(World& world, Network& network, Span beat, bool replies_must_differ)
      : world_(world), network_(network), beat_(beat), replies_must_differ_(replies_must_differ) {}

  void ask(Request asked);

 private:
  /// One instance's work on one copy of a request.
  struct Handling : Actor {
    Request& request;
    Host host;
    std::unique_ptr<Grantor> grantor{};
  };

  struct Given {
    std::string claim;
    std::uint32_t node = 0;
    Tick from;
    Tick until;
  };

  bool strikes(const Request& request, Tally fault, std::string_view what);
  Span delay(bool late);
  void arrive(Request& request);
  void step(Handling& handling, const Grantor::Input& input);
  void reply(Handling& handling, ServiceReply reply);
  void replay(const ServiceReply& reply, const Request& original);
  void check_overlap(const GrantTerms& grant, const Holding& held);
  static void finish(Request& request, Result<ServiceReply> reply);

  World& world_;
  Network& network_;
  Span beat_;
  bool replies_must_differ_;
  std::deque<Request> requests_;
  std::deque<Handling> handlings_;
  std::vector<Given> given_;
};

}  // namespace oncely::sim
