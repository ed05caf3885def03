#include "server/connection.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/write.hpp>
#include <cstring>
#include <vector>

#include "diagnostics/reporting.hpp"
#include "os/platform.hpp"
#include "server/limits.hpp"
#include "text/strings.hpp"

namespace oncely::server {
namespace {

using Failure = boost::system::error_code;
using TlsStream = asio::ssl::stream<Socket>;

/// A connection reads, lets its session answer, and writes the answer before it reads again. A
/// client that does not read its replies therefore cannot make the service buffer without limit.
template <typename Stream>
class Link final : public Connection, public std::enable_shared_from_this<Link<Stream>> {
 public:
  template <typename... Arguments>
  Link(Loop& loop, std::unique_ptr<Session> session, Arguments&&... stream)
      : loop_(loop),
        session_(std::move(session)),
        stream_(std::forward<Arguments>(stream)...),
        timer_(loop.context.get_executor()) {
    loop_.connections.insert(this);
    session_->client_left = [this] { return os::peer_has_left(socket().native_handle()); };
  }

  ~Link() override {
    loop_.connections.erase(this);
    if (loop_.counts_to_limit) --loop_.service.connections;
  }

  void start() {
    if constexpr (encrypted) {
      deadline_ = loop_.now + limits::transfer;
      stream_.async_handshake(TlsStream::server, then<&Link::read>());
    } else {
      read();
    }
  }

  void sweep() override {
    Failure ignored;
    const bool dispensable = loop_.service.draining && idle_ && socket().available(ignored) == 0;
    if (dispensable || loop_.now > deadline_) static_cast<void>(socket().close(ignored));
  }

  void drop() override {
    const std::string last_words = session_->last_words();
    hang_up(socket(), encrypted ? std::string_view() : last_words);
  }

 private:
  static constexpr bool encrypted = std::is_same_v<Stream, TlsStream>;

  Socket& socket() {
    if constexpr (encrypted) {
      return stream_.next_layer();
    } else {
      return stream_;
    }
  }

  /// Makes a handler that keeps the connection alive and calls `step`. After a failure the handler
  /// calls nothing, so the connection is destroyed.
  template <void (Link::*step)()>
  auto then() {
    return
        [self = this->shared_from_this()](const Failure& failure = {}, std::size_t /*size*/ = 0) {
          if (!failure) (*self.*step)();
        };
  }

  void read() {
    std::memmove(input_.data(), input_.data() + begin_, end_ - begin_);
    end_ -= std::exchange(begin_, 0);
    if (end_ == input_.size()) input_.resize(std::min(input_.size() * 2, Session::most_buffered));
    if (end_ == input_.size()) return;  // A session refuses so long a request much earlier.
    idle_ = end_ == 0 && !session_->mid_request();
    // The deadline counts from a request's first byte, so sending slowly does not extend it.
    if (idle_ || !receiving_)
      deadline_ = loop_.now + (idle_ ? loop_.service.config.idle_timeout : limits::transfer);
    receiving_ = !idle_;
    stream_.async_read_some(
        asio::buffer(input_) + end_,
        [self = this->shared_from_this()](const Failure& failure, std::size_t size) {
          if (failure) return;
          self->end_ += size;
          self->answer();
        });
  }

  void answer() {
    idle_ = false;
    std::string_view input(input_.data() + begin_, end_ - begin_);
    int turns = 64;  // After this many requests, other connections get a turn.
    do {
      next_ = session_->step(input, output_);
      if (next_ == Session::Next::more) receiving_ = false;
    } while (next_ == Session::Next::more && output_.size() < limits::unread_replies &&
             --turns > 0);
    begin_ = end_ - input.size();
    write();
  }

  void write() {
    if (output_.empty()) return go_on();
    std::size_t sent = 0;
    if constexpr (!encrypted) {
      // Nearly every reply fits the socket's buffer, and writing it at once avoids the event loop.
      Failure failure;
      sent = stream_.write_some(asio::buffer(output_), failure);
      if (sent == output_.size()) return go_on();
      if (failure && failure != asio::error::would_block) return;
    }
    deadline_ = loop_.now + limits::transfer;
    asio::async_write(stream_, asio::buffer(output_) + sent, then<&Link::go_on>());
  }

  void go_on() {
    output_.clear();
    if (output_.capacity() > 4096) output_.shrink_to_fit();
    if (next_ == Session::Next::need_input) return read();
    deadline_ = loop_.now + limits::transfer;
    if (!socket().is_open()) return;
    if (next_ == Session::Next::more) return asio::post(loop_.context, then<&Link::answer>());
    if (next_ == Session::Next::close) {
      Failure ignored;
      static_cast<void>(socket().shutdown(Socket::shutdown_send, ignored));
      deadline_ = loop_.now + limits::linger;
      return linger();
    }
    timer_.expires_after(session_->pause());
    timer_.async_wait(then<&Link::answer>());
  }

  /// Discards input until the client closes. Closing with unread input would reset the connection,
  /// and the client could lose the last reply.
  void linger() { socket().async_read_some(asio::buffer(input_), then<&Link::linger>()); }

  Loop& loop_;
  std::unique_ptr<Session> session_;
  Stream stream_;
  Timer timer_;
  std::vector<char> input_ = std::vector<char>(2048);
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::string output_;
  Session::Next next_ = Session::Next::need_input;
  Clock::time_point deadline_ = Clock::time_point::max();
  bool idle_ = false;
  bool receiving_ = false;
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
  Failure ignored;
  static_cast<void>(socket.set_option(asio::ip::tcp::no_delay(true), ignored));
  static_cast<void>(socket.non_blocking(true, ignored));
  if (tls == nullptr) return start_link<Socket>(loop, std::move(session), std::move(socket));
  return start_link<TlsStream>(loop, std::move(session), std::move(socket), *tls);
}

void hang_up(Socket& socket, std::string_view last_words) {
  Failure ignored;
  static_cast<void>(socket.non_blocking(true, ignored));
  std::array<char, limits::http_header> request{};
  // The request is read first, because unread input would turn the close into a reset.
  socket.read_some(asio::buffer(request), ignored);
  socket.write_some(asio::buffer(last_words), ignored);
  static_cast<void>(socket.close(ignored));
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
