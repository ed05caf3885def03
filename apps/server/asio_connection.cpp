#include "server/asio_connection.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/write.hpp>

#include "diagnostics/reporting.hpp"
#include "text/strings.hpp"

namespace oncely::server {
namespace {

using Failure = boost::system::error_code;
using TlsStream = asio::ssl::stream<Socket>;

/// Its handlers keep it alive. After a failure or a `close` they start nothing, so it is destroyed.
template <typename Stream>
class Link final : public Connection, public std::enable_shared_from_this<Link<Stream>> {
 public:
  template <typename... Arguments>
  Link(Loop& loop, std::unique_ptr<Session> session, Socket socket, Arguments&... tls)
      : Connection(loop, std::move(session), socket.native_handle(), encrypted),
        timer_(socket.get_executor()),
        stream_(std::move(socket), tls...) {}

  void start() {
    if constexpr (encrypted) {
      start_transfer();
      stream_.async_handshake(TlsStream::server, then<&Link::read>());
    } else {
      read();
    }
  }

 private:
  static constexpr bool encrypted = std::is_same_v<Stream, TlsStream>;

  Socket& plain_socket() {
    if constexpr (encrypted) {
      return stream_.next_layer();
    } else {
      return stream_;
    }
  }

  template <auto step>
  auto then() {
    return [self = this->shared_from_this()](const Failure& failure = {}, std::size_t size = 0) {
      if (failure || self->closed()) return;
      if constexpr (std::is_invocable_v<decltype(step), Link&, std::size_t>) {
        (*self.*step)(size);
      } else {
        (*self.*step)();
      }
    };
  }

  void receive(std::span<char> into, bool raw) override {
    const auto buffer = asio::buffer(into.data(), into.size());
    raw ? plain_socket().async_read_some(buffer, then<&Link::on_received>())
        : stream_.async_read_some(buffer, then<&Link::on_received>());
  }

  void send(std::string_view bytes) override {
    asio::async_write(stream_, asio::buffer(bytes), then<&Link::on_sent>());
  }

  void answer_after(std::chrono::microseconds pause) override {
    if (pause.count() == 0) return asio::post(timer_.get_executor(), then<&Link::answer>());
    timer_.expires_after(pause);
    timer_.async_wait(then<&Link::answer>());
  }

  void close_socket() override {
    Failure ignored;
    static_cast<void>(plain_socket().close(ignored));
  }

  Timer timer_;
  Stream stream_;
};

template <typename Stream, typename... Arguments>
std::weak_ptr<Connection> start_link(Arguments&&... arguments) {
  const auto link = std::make_shared<Link<Stream>>(std::forward<Arguments>(arguments)...);
  link->start();
  return link;
}

}  // namespace

std::weak_ptr<Connection> start_connection(Loop& loop, Socket socket,
                                           std::unique_ptr<Session> session,
                                           asio::ssl::context* tls) {
  if (tls == nullptr) return start_link<Socket>(loop, std::move(session), std::move(socket));
  return start_link<TlsStream>(loop, std::move(session), std::move(socket), *tls);
}

std::shared_ptr<asio::ssl::context> load_tls(const std::string& certificate,
                                             const std::string& key) {
  auto tls = std::make_shared<asio::ssl::context>(asio::ssl::context::tls_server);
  SSL_CTX_set_min_proto_version(tls->native_handle(), TLS1_2_VERSION);
  SSL_CTX_set_options(tls->native_handle(), SSL_OP_NO_RENEGOTIATION);
  // An encrypted key must fail, not prompt on a terminal that nobody watches.
  SSL_CTX_set_default_passwd_cb(tls->native_handle(), [](char*, int, int, void*) { return 0; });
  Failure failure;
  const std::string* file = &certificate;
  static_cast<void>(tls->use_certificate_chain_file(certificate, failure));
  if (!failure) {
    file = &key;
    static_cast<void>(tls->use_private_key_file(key, asio::ssl::context::pem, failure));
  }
  if (failure || SSL_CTX_check_private_key(tls->native_handle()) != 1) {
    bad_argument(
        "cannot use " + in_quotes(*file) +
        " for TLS; give readable PEM files: a certificate chain, and its own unencrypted key")
        .raise();
  }
  return tls;
}

}  // namespace oncely::server
