#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include "server/service.hpp"

namespace oncely::server {

/// One connection's protocol, with no I/O: bytes in, bytes out.
class Session {
 public:
  enum class Next : std::uint8_t {
    more,        ///< A reply was added to the output. Call again.
    need_input,  ///< Nothing more can be done with the input so far.
    wait,        ///< A request is pending. Call again in a millisecond.
    close,       ///< Send the output, then close.
  };

  /// The most input that a session may leave untaken.
  static constexpr std::size_t most_buffered = std::size_t{16} * 1024;

  Session(Service& service, Desk& desk, Protocol protocol)
      : service_(service), desk_(desk), protocol_(protocol) {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  virtual ~Session() = default;

  /// Handles at most one request. It removes what it has taken from the front of `input`.
  virtual Next step(std::string_view& input, std::string& output) = 0;

  /// Whether it has taken a part of a request and awaits the rest.
  [[nodiscard]] virtual bool mid_request() const { return false; }

 protected:
  using Clock = std::chrono::steady_clock;

  void begin_request() { began_ = Clock::now(); }
  [[nodiscard]] Clock::duration waited() const { return Clock::now() - began_; }
  void end_request() {
    desk_.tally.latencies.at(static_cast<std::size_t>(protocol_)).record(waited());
  }

  Service& service_;
  Desk& desk_;

 private:
  Protocol protocol_;
  Clock::time_point began_;
};

std::unique_ptr<Session> http_session(Service& service, Desk& desk);
std::unique_ptr<Session> resp_session(Service& service, Desk& desk);

/// What a connection beyond the limit is told.
std::string too_many_connections_http();
std::string too_many_connections_resp();

}  // namespace oncely::server
