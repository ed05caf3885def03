#pragma once

// On Linux, connections without TLS wait in this loop. Asio tries a read after every reply, which
// nearly always finds nothing and costs a tenth of a request's time. This loop reads only after the
// kernel has reported input.

#include <list>
#include <map>
#include <mutex>

#include "os/poller.hpp"
#include "server/connection.hpp"

namespace oncely::server {

class PolledLoop {
 public:
  explicit PolledLoop(Loop& loop);
  PolledLoop(const PolledLoop&) = delete;
  PolledLoop& operator=(const PolledLoop&) = delete;
  ~PolledLoop();

  /// Takes over `socket`, and runs `session` on it. Any thread may call this.
  void add(int socket, std::unique_ptr<Session> session);

  /// Serves the connections until `end`.
  void run_until(Clock::time_point end);

 private:
  class Link;
  using Turns = std::multimap<Clock::time_point, Link*>;

  struct Arrival {
    int socket;
    std::unique_ptr<Session> session;
  };

  void start_arrivals();

  Loop& loop_;
  os::Poller poller_;
  Turns turns_;  // The connections that wait for a time.
  std::list<Link> open_;
  std::list<Link> closed_;  // They are kept until no event can name them.

  std::mutex mutex_;  // It guards `arrivals_`.
  std::list<Arrival> arrivals_;
};

}  // namespace oncely::server
