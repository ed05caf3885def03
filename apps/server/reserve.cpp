#include "server/reserve.hpp"

#include <fmt/core.h>

#include "server/limits.hpp"
#include "server/log.hpp"

namespace oncely::server {

Reserve::Reserve(asio::io_context& context, Service& service, Capacity capacity,
                 asio::ssl::context* tls)
    : loop_{service, nullptr},
      executor_(context.get_executor()),
      capacity_(std::move(capacity)),
      tls_(tls) {}

bool Reserve::crowded() {
  // A smaller reserve protects each place for less time, so that the queue moves just as fast.
  const auto grace = limits::reserve_turnover * static_cast<std::int64_t>(capacity_.reserve);
  return full() && Clock::now() < places_.front().taken + grace;
}

void Reserve::take(const Protocol& protocol, Socket socket) {
  warn();
  if (protocol.open_probe_session == nullptr) {
    loop_.service.reserve_tally.connections_refused.add();
    return say_last_words(socket.native_handle(), tls_ == nullptr ? protocol.refusal() : "");
  }
  if (full()) drop_oldest();
  // The socket was accepted for an I/O thread, and must move to this one.
  const auto family = socket.local_endpoint().protocol();
  Socket moved(executor_, family, socket.release());
  places_.push_back(
      {start_connection(loop_, std::move(moved), protocol.open_probe_session(loop_.service), tls_),
       Clock::now()});
}

void Reserve::sweep() {
  loop_.sweep();
  while (!places_.empty() && loop_.now > places_.front().taken + limits::reserve_stay) {
    drop_oldest();
  }
}

void Reserve::drop_all() {
  while (!places_.empty()) drop_oldest();
}

bool Reserve::full() {
  if (places_.size() < capacity_.reserve) return false;
  std::erase_if(places_, [](const Place& place) { return place.connection.expired(); });
  return places_.size() >= capacity_.reserve;
}

void Reserve::drop_oldest() {
  const auto connection = places_.front().connection.lock();
  places_.pop_front();
  if (connection) connection->drop();
}

void Reserve::warn() {
  if (Clock::now() < next_warning_) return;
  next_warning_ = Clock::now() + std::chrono::seconds(10);
  log(Severity::warning, "connection_limit",
      fmt::format(
          "the limit of {} connections is reached, so new ones are refused unless they ask "
          "for /healthz, /readyz or /metrics; {}; or add instances, or lower --idle-timeout",
          capacity_.connections, capacity_.advice));
}

}  // namespace oncely::server
