#pragma once

#include <chrono>
#include <list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include "server/session.hpp"

namespace oncely::server {

using Clock = std::chrono::steady_clock;

class Connection;

/// The connections of one thread. The thread checks all their deadlines at intervals, which
/// costs far less than setting a timer for each request.
struct Loop {
  void sweep();

  Service& service;
  /// It is null for the reserve, whose connections count towards no limit but their own.
  ThreadState* thread;
  std::unordered_set<Connection*> connections{};
  Clock::time_point now = Clock::now();  ///< The time of the last sweep.
  /// The open connections that hold a reply for a client that is slow to read, oldest first.
  std::list<Connection*> holding{};
  /// The bytes of replies whose connections are closed, and are about to be destroyed.
  std::size_t being_freed = 0;
};

/// A connection reads, lets its session answer, and writes the answer before it reads again. A
/// client that does not read its replies therefore cannot make the service buffer without limit.
/// A subclass does the waiting. It destroys the connection some time after `close`.
class Connection {
 public:
  Connection(Loop& loop, std::unique_ptr<Session> session, int socket, bool encrypted);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  virtual ~Connection();

  /// Closes the connection if it is past a deadline, or has nothing to finish during a drain.
  void sweep();

  /// Closes the connection now. Without TLS, the session's last words are sent first.
  void drop();

 protected:
  // Each of these three returns at once, and later calls the function that its comment names,
  // unless the connection has been closed by then.

  /// Reads at least one byte, and calls `on_received`. `raw` says to read past TLS.
  virtual void receive(std::span<char> into, bool raw) = 0;
  /// Writes all of `bytes`, and calls `on_sent`.
  virtual void send(std::string_view bytes) = 0;
  /// Lets other connections have their turn for `pause`, and calls `answer`.
  virtual void answer_after(std::chrono::microseconds pause) = 0;
  virtual void close_socket() = 0;

  void read();
  void on_received(std::size_t size);
  void answer();
  void on_sent();
  void close();
  /// Starts the time that a transfer may take.
  void start_transfer();
  [[nodiscard]] bool closed() const { return socket_ < 0; }
  [[nodiscard]] int socket() const { return socket_; }

 private:
  void write();
  void hold_reply();
  void forget_reply();

  Loop& loop_;
  const std::unique_ptr<Session> session_;
  int socket_;
  const bool encrypted_;
  bool idle_ = false;
  bool receiving_ = false;
  Session::Next next_ = Session::Next::need_input;
  std::vector<char> input_ = std::vector<char>(2048);
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::string output_;
  std::size_t held_bytes_ = 0;  // If this is not 0 and the connection is open, it is in `holding`.
  std::list<Connection*>::iterator place_in_holding_;
  Clock::time_point deadline_ = Clock::time_point::max();
};

/// Sends as much of `last_words` as fits without waiting. The caller then closes the socket.
void say_last_words(int socket, std::string_view last_words);

}  // namespace oncely::server
