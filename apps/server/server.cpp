// The server listens on its ports, runs the I/O threads, and drains them when it is told to stop.

#include "server/server.hpp"

#include <fmt/core.h>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <deque>
#include <thread>

#include "diagnostics/reporting.hpp"
#include "server/asio_connection.hpp"
#include "server/limits.hpp"
#include "server/log.hpp"
#include "server/polled_loop.hpp"
#include "server/reserve.hpp"
#include "text/json.hpp"

namespace oncely::server {
namespace {

using namespace std::chrono_literals;
using asio::ip::tcp;
using Failure = boost::system::error_code;

constexpr auto sweep_interval = 100ms;

tcp::endpoint resolve(const Endpoint& wanted) {
  asio::io_context context;
  Failure failure;
  const auto found = tcp::resolver(context).resolve(wanted.host, std::to_string(wanted.port),
                                                    tcp::resolver::passive, failure);
  if (failure) {
    bad_argument(fmt::format("cannot listen on {}: {}", wanted.to_string(), failure.message()))
        .raise();
  }
  for (const auto& entry : found) {
    if (entry.endpoint().address().is_v4()) return entry.endpoint();
  }
  return *found.begin();
}

/// A bound port. It is bound before nodes are claimed, so that a port in use fails at once.
struct Port {
  Port(asio::io_context& context, std::size_t spoken, const tcp::endpoint& address)
      : protocol(spoken), acceptor(context.get_executor()), pause(context.get_executor()) {
    try {
      acceptor.open(address.protocol());
      acceptor.set_option(tcp::acceptor::reuse_address(true));
      acceptor.bind(address);
    } catch (const boost::system::system_error& error) {
      fail(address, error);
    }
  }

  void listen() {
    try {
      acceptor.listen();
    } catch (const boost::system::system_error& error) {
      fail(acceptor.local_endpoint(), error);
    }
  }

  [[noreturn]] void fail(const tcp::endpoint& address,
                         const boost::system::system_error& error) const {
    Error(ErrorCode::system, fmt::format("cannot listen on {}: {}; choose another with --{}",
                                         describe(address), error.code().message(), name()))
        .raise();
  }

  static std::string describe(const tcp::endpoint& address) {
    return Endpoint{address.address().to_string(), address.port()}.to_string();
  }
  [[nodiscard]] std::string_view name() const { return protocols.at(protocol).name; }

  std::size_t protocol;  ///< An index into `protocols`.
  asio::basic_socket_acceptor<tcp, Executor> acceptor;
  Timer pause;
  std::size_t turn = 0;  ///< Chooses the loop that gets this port's next connection.
};

/// Its connections wait in `polled` if it has that, and otherwise in `context`.
struct IoThread {
  IoThread(Service& service, ThreadState& own, bool tls) : state(own), loop{service, &own} {
    if (os::Poller::available && !tls) polled.emplace(loop);
  }

  ThreadState& state;
  Loop loop;
  std::optional<PolledLoop> polled;
  asio::io_context context{1};
};

class Server {
 public:
  explicit Server(const Config& config) : config_(config), capacity_(plan_capacity(config)) {
    if (!config.tls_certificate.empty()) tls_ = load_tls(config.tls_certificate, config.tls_key);
    for (std::size_t i = 0; i < protocols.size(); ++i) {
      if (const auto& address = config.addresses.at(i)) bind(i, *address);
    }
    if (config.registry.value_or("local") == "local") {
      log(Severity::info, "local_registry",
          "the registry is local: IDs are unique among the processes of this host; other "
          "hosts and containers need a shared --registry, or each a distinct --node");
    }
    const bool exposed = std::ranges::any_of(ports_, [](const Port& port) {
      return port.name() == "http" && !port.acceptor.local_endpoint().address().is_loopback();
    });
    service_.emplace(config, exposed, capacity_.connections);
    for (ThreadState& state : service_->threads) {
      io_threads_.emplace_back(*service_, state, tls_ != nullptr);
    }
    reserve_.emplace(context_, *service_, capacity_, tls_.get());
  }

  /// The calling thread accepts connections, and hands them to the loops in turn.
  void run() {
    for (Port& port : ports_) port.listen();
    std::vector<std::jthread> threads;
    threads.reserve(io_threads_.size());
    try {
      for (IoThread& io : io_threads_) threads.emplace_back([this, &io] { run_loop(io); });
      accept_until_stopped();
    } catch (...) {
      drain();  // Without this, the threads that did start would never end.
      throw;
    }
    drain();
  }

 private:
  void accept_until_stopped() {
    for (Port& port : ports_) {
      accept(port);
      const std::string address = Port::describe(port.acceptor.local_endpoint());
      const std::string_view scheme = protocols.at(port.protocol).scheme;
      log(Severity::info, "listening",
          fmt::format("serving on {}{}://{}", scheme, tls_ ? "s" : "", address), port.name(),
          json_string(address));
    }
    while (!config_.stop_requested()) {
      log_failure_of([this] { context_.run_for(sweep_interval); });
      reserve_->sweep();
    }
    log(Severity::info, "draining", "finishing the requests under way");
    context_.poll();
  }

  void drain() {
    ports_.clear();
    reserve_->drop_all();
    drain_ends_ = Clock::now() + limits::drain;
    service_->draining = true;
  }

  void bind(std::size_t protocol, const Endpoint& wanted) {
    const tcp::endpoint address = resolve(wanted);
    if (!address.address().is_loopback() && !config_.registry) {
      bad_argument(wanted.to_string() +
                   " is not a loopback address, so the registry must be named: two hosts that each "
                   "fell back on `local` would mint the same IDs\n  give --registry URL, or "
                   "--registry local if this is the only host")
          .raise();
    }
    if (!address.address().is_loopback() && config_.token.empty()) {
      log(Severity::warning, "no_token",
          "anyone who can reach " + wanted.to_string() +
              " can mint IDs and see the fleet; give --token-file");
    }
    ports_.emplace_back(context_, protocol, address);
  }

  void accept(Port& port) {
    if (protocols.at(port.protocol).open_probe_session != nullptr && at_limit() &&
        reserve_->crowded()) {
      return accept_later(port, 1ms);
    }
    IoThread& io = io_threads_[port.turn++ % io_threads_.size()];
    port.acceptor.async_accept(
        io.context.get_executor(), [this, &port, &io](const Failure& failure, Socket socket) {
          if (!failure) {
            // This comes first, so that the port goes on accepting if `admit` throws.
            asio::post(context_, [this, &port] { accept(port); });
            return admit(io, port.protocol, std::move(socket));
          }
          // The process is probably out of descriptors, so trying again at once would spin.
          if (Clock::now() > std::exchange(quiet_until_, Clock::now() + 10s)) {
            log(Severity::warning, "accept_failed", failure.message());
          }
          accept_later(port, 50ms);
        });
  }

  void accept_later(Port& port, Clock::duration pause) {
    port.pause.expires_after(pause);
    port.pause.async_wait([this, &port](const Failure& /*failure*/) { accept(port); });
  }

  [[nodiscard]] bool at_limit() const { return service_->connections >= capacity_.connections; }

  void admit(IoThread& io, std::size_t protocol, Socket socket) {
    if (at_limit()) return reserve_->take(protocols.at(protocol), std::move(socket));
    const SessionContext context{*service_, io.state, io.state.tally.latencies.at(protocol)};
    std::unique_ptr<Session> session = protocols.at(protocol).open_session(context);
    ++service_->connections;
    if (io.polled) return io.polled->add(socket.release(), std::move(session));
    asio::post(io.context,
               [this, &io, socket = std::move(socket), session = std::move(session)]() mutable {
                 start_connection(io.loop, std::move(socket), std::move(session), tls_.get());
               });
  }

  void run_loop(IoThread& io) {
    const auto never_idle = asio::make_work_guard(io.context);
    Loop& loop = io.loop;
    while (!service_->draining || (service_->connections != 0 && loop.now <= drain_ends_)) {
      const Clock::time_point end = Clock::now() + sweep_interval;
      // A connection that throws is destroyed with its handler. The others carry on.
      log_failure_of(
          [&] { io.polled ? io.polled->run_until(end) : void(io.context.run_until(end)); });
      loop.sweep();
    }
  }

  const Config& config_;
  const Capacity capacity_;
  std::shared_ptr<asio::ssl::context> tls_;
  std::optional<Service> service_;
  std::deque<IoThread> io_threads_;
  std::optional<Reserve> reserve_;
  // This must be destroyed before those two, because its handlers hold their sockets.
  asio::io_context context_{1};
  std::deque<Port> ports_;
  Clock::time_point quiet_until_;
  Clock::time_point drain_ends_;  // The loops read this only after `draining` is set.
};

}  // namespace

void serve(const Config& config) {
  const Log logging;
  Server(config).run();
  log(Severity::info, "stopped", "drained");
}

}  // namespace oncely::server
