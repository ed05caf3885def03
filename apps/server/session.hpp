#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <string_view>

#include "server/service.hpp"

namespace oncely::server {

/// What the server gives each new session.
struct SessionContext {
  Service& service;
  ThreadState& thread;
  Latencies& latencies;  ///< Those of this thread and this protocol.
};

/// Speaks a protocol on one connection. It turns input bytes into output bytes and does no I/O.
class Session {
 public:
  enum class Next : std::uint8_t {
    more,        ///< A reply was added to the output. Call again if there is more input.
    need_input,  ///< Nothing more can be done with the input so far.
    wait,        ///< A request is pending. Call again after `pause()`.
    close,       ///< Send the output, then close.
  };

  /// A session must consume or refuse a request before this much input has piled up.
  static constexpr std::size_t most_buffered = std::size_t{16} * 1024;

  Session() = default;
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  virtual ~Session() = default;

  /// Handles at most one request, or a few small ones that are alike. It removes what it has taken
  /// from the front of `input`.
  virtual Next step(std::string_view& input, std::string& output) = 0;

  /// Whether the session has consumed a part of a request and awaits the rest.
  [[nodiscard]] virtual bool mid_request() const { return false; }

  /// Returns how long to wait after `Next::wait`.
  [[nodiscard]] virtual std::chrono::microseconds pause() const {
    return std::chrono::milliseconds(1);
  }

  /// Returns what to tell the client when the reserve drops the connection.
  virtual std::string last_words() { return {}; }

  /// The connection sets this. It returns whether the client has closed its side.
  std::function<bool()> client_left;
};

/// A session on an I/O thread. It has that thread's generator, and times its requests.
class MintingSession : public Session {
 public:
  explicit MintingSession(const SessionContext& context)
      : service_(context.service), thread_(context.thread), latencies_(context.latencies) {}

 protected:
  using Clock = std::chrono::steady_clock;

  void begin_request() { began_ = Clock::now(); }
  [[nodiscard]] Clock::duration waited() const { return Clock::now() - began_; }
  void end_request(std::size_t requests = 1) { latencies_.record(waited(), requests); }

  Service& service_;
  ThreadState& thread_;

 private:
  Latencies& latencies_;
  Clock::time_point began_;
};

}  // namespace oncely::server
