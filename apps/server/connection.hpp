#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <chrono>
#include <memory>
#include <unordered_set>

#include "server/session.hpp"

namespace boost::asio::ssl {
class context;
}

namespace oncely::server {

namespace asio = boost::asio;

// Naming the executor's type avoids the indirect calls of Asio's default, type-erased executor.
using Executor = asio::io_context::executor_type;
using Socket = asio::basic_stream_socket<asio::ip::tcp, Executor>;
using Clock = std::chrono::steady_clock;
using Timer = asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, Executor>;

class Connection {
 public:
  Connection() = default;
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  virtual ~Connection() = default;

  /// Closes the connection if it is past a deadline, or has nothing to finish during a drain.
  virtual void sweep() = 0;

  /// Closes the connection now. Without TLS, the session's last words are sent first.
  virtual void drop() = 0;
};

/// The connections of one thread. The thread checks all their deadlines at intervals, which
/// costs far less than setting a timer for each request.
struct Loop {
  void sweep() {
    now = Clock::now();
    for (Connection* connection : connections) connection->sweep();
  }

  Service& service;
  /// Its handlers own the connections, so it must be destroyed before the loop.
  asio::io_context& context;
  bool counts_to_limit;  ///< Whether `service.connections` includes these connections.
  std::unordered_set<Connection*> connections{};
  Clock::time_point now = Clock::now();  ///< The time of the last sweep.
};

/// Runs a session on `socket`, under TLS if that is given. Call it on the loop's thread.
std::weak_ptr<Connection> start_connection(Loop& loop, Socket socket,
                                           std::unique_ptr<Session> session,
                                           asio::ssl::context* tls);

/// Sends as much of `last_words` as fits without waiting, and closes the socket.
void hang_up(Socket& socket, std::string_view last_words);

/// Throws Error if the certificate chain or its key cannot be used.
std::shared_ptr<asio::ssl::context> load_tls(const std::string& certificate,
                                             const std::string& key);

}  // namespace oncely::server
