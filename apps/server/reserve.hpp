#pragma once

#include <deque>
#include <memory>

#include "server/asio_connection.hpp"
#include "server/capacity.hpp"

namespace oncely::server {

/// Deals with the connections that arrive while the service is at its limit. It runs on the thread
/// that accepts, so they cost the I/O threads nothing.
///
/// A probe looks like any other connection until its request has arrived. So each newcomer gets a
/// place for a short time, and when all places are taken the oldest connection gives its place up.
/// Clients that sit on their places therefore cannot keep a probe out.
class Reserve {
 public:
  /// `context` is that of the thread that accepts. It must be destroyed before the reserve.
  Reserve(asio::io_context& context, Service& service, Capacity capacity, asio::ssl::context* tls);

  /// Whether all places are taken by connections that have only just arrived. Newcomers must then
  /// stay in the kernel's queue, or a burst of them could push a probe out before it is answered.
  [[nodiscard]] bool crowded();

  /// Gives the connection a place, or refuses it at once if its protocol has no probes.
  void take(const Protocol& protocol, Socket socket);

  /// Drops the connections whose time is up.
  void sweep();

  void drop_all();

 private:
  struct Place {
    std::weak_ptr<Connection> connection;
    Clock::time_point taken;
  };

  [[nodiscard]] bool full();
  void drop_oldest();
  void warn();

  Loop loop_;
  const Executor executor_;
  const Capacity capacity_;
  asio::ssl::context* tls_;
  std::deque<Place> places_;  ///< The oldest is first.
  Clock::time_point next_warning_;
};

}  // namespace oncely::server
