#pragma once

// Asio serves connections under TLS, those of the reserve, and all in the portable build.

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <memory>

#include "server/connection.hpp"

namespace boost::asio::ssl {
class context;
}

namespace oncely::server {

namespace asio = boost::asio;

// Naming the executor's type avoids the indirect calls of Asio's default, type-erased executor.
using Executor = asio::io_context::executor_type;
using Socket = asio::basic_stream_socket<asio::ip::tcp, Executor>;
using Timer = asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, Executor>;

/// Runs a session on `socket`, under TLS if that is given. Call it on the loop's thread.
/// The socket's context owns the connection, so it must be destroyed before the loop.
std::weak_ptr<Connection> start_connection(Loop& loop, Socket socket,
                                           std::unique_ptr<Session> session,
                                           asio::ssl::context* tls);

/// Throws Error if the certificate chain or its key cannot be used.
std::shared_ptr<asio::ssl::context> load_tls(const std::string& certificate,
                                             const std::string& key);

}  // namespace oncely::server
