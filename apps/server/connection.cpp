#include "server/connection.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <array>
#include <cstring>
#include <utility>

#include "os/platform.hpp"
#include "server/limits.hpp"

namespace oncely::server {
namespace {

bool has_input(int socket) {
  int bytes = 0;
  return ioctl(socket, FIONREAD, &bytes) == 0 && bytes > 0;
}

}  // namespace

void Loop::sweep() {
  now = Clock::now();
  for (Connection* connection : connections) connection->sweep();
}

Connection::Connection(Loop& loop, std::unique_ptr<Session> session, int socket, bool encrypted)
    : loop_(loop), session_(std::move(session)), socket_(socket), encrypted_(encrypted) {
  int on = 1;
  setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  ioctl(socket, FIONBIO, &on);
  loop_.connections.insert(this);
  session_->client_left = [this] { return os::peer_has_left(socket_); };
}

Connection::~Connection() {
  forget_reply();
  loop_.connections.erase(this);
  if (loop_.thread != nullptr) --loop_.service.connections;
}

void Connection::sweep() {
  if (closed()) return;
  if (loop_.now > deadline_ || (loop_.service.draining && idle_ && !has_input(socket_))) close();
}

void Connection::drop() {
  if (closed()) return;
  const std::string last_words = session_->last_words();
  say_last_words(socket_, encrypted_ ? std::string_view() : last_words);
  close();
}

void Connection::close() {
  if (closed()) return;
  if (held_bytes_ != 0) loop_.holding.erase(place_in_holding_);
  loop_.being_freed += held_bytes_;
  close_socket();
  socket_ = -1;
}

void Connection::start_transfer() { deadline_ = loop_.now + limits::transfer; }

void Connection::read() {
  if (begin_ != end_) std::memmove(input_.data(), input_.data() + begin_, end_ - begin_);
  end_ -= std::exchange(begin_, 0);
  if (end_ == input_.size()) input_.resize(std::min(input_.size() * 2, Session::most_buffered));
  if (end_ == input_.size()) return close();  // A session refuses so long a request much earlier.
  idle_ = end_ == 0 && !session_->mid_request();
  // The deadline counts from a request's first byte, so sending slowly does not extend it.
  if (idle_ || !receiving_)
    deadline_ = loop_.now + (idle_ ? loop_.service.config.idle_timeout : limits::transfer);
  receiving_ = !idle_;
  receive(std::span(input_).subspan(end_), false);
}

void Connection::on_received(std::size_t size) {
  // After the last reply, input is discarded until the client closes. Closing with unread input
  // would reset the connection, and the client could lose that reply.
  if (next_ == Session::Next::close) return receive(input_, true);
  end_ += size;
  answer();
}

void Connection::answer() {
  idle_ = false;
  // The memory of closed connections is freed before more is taken, which keeps the bound exact.
  if (loop_.being_freed != 0) return answer_after({});
  std::string_view input(input_.data() + begin_, end_ - begin_);
  int turns = 64;  // After this many steps, other connections get a turn.
  do {
    next_ = session_->step(input, output_);
    if (next_ != Session::Next::more) break;
    receiving_ = false;
    if (input.empty()) next_ = Session::Next::need_input;
  } while (!input.empty() && output_.size() < limits::unread_replies && --turns > 0);
  begin_ = end_ - input.size();
  write();
}

void Connection::write() {
  std::string_view rest = output_;
  if (!encrypted_ && !rest.empty()) {
    // Nearly every reply fits the socket's buffer, and writing it at once avoids the event loop.
    // The command ignores SIGPIPE, and `send` below finds any failure again.
    const ssize_t sent = ::send(socket_, rest.data(), rest.size(), 0);
    if (sent > 0) rest.remove_prefix(static_cast<std::size_t>(sent));
  }
  if (rest.empty()) return on_sent();
  start_transfer();
  hold_reply();
  send(rest);
}

/// Counts the reply against the thread's bound. To keep within that, it closes the connections that
/// have held theirs for longest.
void Connection::hold_reply() {
  if (loop_.thread == nullptr) return;
  ThreadState& thread = *loop_.thread;
  place_in_holding_ = loop_.holding.insert(loop_.holding.end(), this);
  held_bytes_ = output_.capacity();
  thread.unread_bytes += held_bytes_;
  while (thread.unread_bytes - loop_.being_freed > thread.most_unread_bytes &&
         loop_.holding.front() != this) {
    thread.tally.connections_evicted.add();
    loop_.holding.front()->close();
  }
}

void Connection::forget_reply() {
  if (held_bytes_ == 0) return;
  if (closed()) {
    loop_.being_freed -= held_bytes_;
  } else {
    loop_.holding.erase(place_in_holding_);
  }
  loop_.thread->unread_bytes -= std::exchange(held_bytes_, 0);
}

void Connection::on_sent() {
  forget_reply();
  output_.clear();
  if (output_.capacity() > 4096) output_.shrink_to_fit();
  if (next_ == Session::Next::need_input) return read();
  start_transfer();
  if (next_ == Session::Next::more) return answer_after({});
  if (next_ == Session::Next::wait) return answer_after(session_->pause());
  shutdown(socket_, SHUT_WR);
  deadline_ = loop_.now + limits::linger;
  receive(input_, true);
}

void say_last_words(int socket, std::string_view last_words) {
  int on = 1;
  ioctl(socket, FIONBIO, &on);
  // The request is read first, because unread input would turn the close into a reset.
  std::array<char, limits::http_header> request{};
  recv(socket, request.data(), request.size(), 0);
  if (!last_words.empty()) send(socket, last_words.data(), last_words.size(), 0);
}

}  // namespace oncely::server
