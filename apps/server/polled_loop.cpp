#include "server/polled_loop.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "server/log.hpp"

namespace oncely::server {

class PolledLoop::Link final : public Connection {
 public:
  Link(PolledLoop& owner, Arrival arrival)
      : Connection(owner.loop_, std::move(arrival.session), arrival.socket, false), owner_(owner) {}
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link() override {
    if (!closed()) ::close(socket());
  }

  void start(std::list<Link>::iterator place) {
    place_ = place;
    guarded([this] {
      owner_.poller_.watch(socket(), this);
      read();
    });
  }

  void on_event(const os::Poller::Event& event) {
    ended_ = ended_ || event.ended;
    readable_ = readable_ || event.readable || ended_;
    if (!closed() && !turn_) guarded([this] { go_on(); });
  }

  void on_turn() {
    owner_.turns_.erase(std::exchange(turn_, std::nullopt).value());
    guarded([this] { go_on(); });
  }

 private:
  enum class Awaits : std::uint8_t { input, room, answer };

  /// A connection that throws is closed. The others carry on.
  void guarded(const auto& work) {
    if (!log_failure_of(work)) close();
  }

  void receive(std::span<char> into, bool /*raw*/) override {
    awaits_ = Awaits::input;
    into_ = into;
    if (readable_) take_turn_after({});
  }

  void send(std::string_view bytes) override {
    awaits_ = Awaits::room;
    unsent_ = bytes;
    take_turn_after({});
  }

  void answer_after(std::chrono::microseconds pause) override {
    awaits_ = Awaits::answer;
    take_turn_after(pause);
  }

  void close_socket() override {
    ::close(socket());
    if (turn_) owner_.turns_.erase(*turn_);
    turn_.reset();
    owner_.closed_.splice(owner_.closed_.end(), owner_.open_, place_);
  }

  void take_turn_after(std::chrono::microseconds pause) {
    turn_ = owner_.turns_.emplace(Clock::now() + pause, this);
  }

  void go_on() {
    if (awaits_ == Awaits::answer) return answer();
    if (awaits_ == Awaits::room) return send_more();
    if (!readable_) return;
    const ssize_t size = recv(socket(), into_.data(), into_.size(), 0);
    // A short read has emptied the socket, so more input will bring an event. The end of the input
    // brings none if it has arrived already.
    readable_ = size == std::ssize(into_) || ended_;
    if (size > 0) return on_received(static_cast<std::size_t>(size));
    if (size == 0 || errno != EAGAIN) close();
  }

  void send_more() {
    // Only a write that would block is sure to be followed by an event.
    while (!unsent_.empty()) {
      const ssize_t size = ::send(socket(), unsent_.data(), unsent_.size(), 0);
      if (size < 0) return errno == EAGAIN ? void() : close();
      unsent_.remove_prefix(static_cast<std::size_t>(size));
    }
    on_sent();
  }

  PolledLoop& owner_;
  Awaits awaits_ = Awaits::input;
  bool readable_ = false;
  bool ended_ = false;
  std::span<char> into_;
  std::string_view unsent_;
  std::optional<Turns::iterator> turn_;
  std::list<Link>::iterator place_;
};

PolledLoop::PolledLoop(Loop& loop) : loop_(loop) {}

PolledLoop::~PolledLoop() {
  for (const Arrival& arrival : arrivals_) close(arrival.socket);
}

void PolledLoop::add(int socket, std::unique_ptr<Session> session) {
  const std::lock_guard lock(mutex_);
  arrivals_.push_back({socket, std::move(session)});
  poller_.interrupt();
}

void PolledLoop::start_arrivals() {
  std::unique_lock lock(mutex_);
  std::list<Arrival> arrivals = std::exchange(arrivals_, {});
  lock.unlock();
  for (Arrival& arrival : arrivals) {
    const int socket = arrival.socket;
    if (log_failure_of([&] { open_.emplace_front(*this, std::move(arrival)); })) {
      open_.front().start(open_.begin());
    } else {
      close(socket);
      --loop_.service.connections;
    }
  }
}

void PolledLoop::run_until(Clock::time_point end) {
  for (Clock::time_point now = Clock::now(); now < end; now = Clock::now()) {
    // A turn that is asked for from here on comes after `now`, and so waits for the next round.
    for (closed_.clear(); !turns_.empty() && turns_.begin()->first < now; closed_.clear()) {
      turns_.begin()->second->on_turn();
    }
    const auto until = turns_.empty() ? end : std::min(end, turns_.begin()->first);
    if (!turns_.empty()) now = Clock::now();
    const auto limit = std::chrono::ceil<std::chrono::milliseconds>(std::max(until, now) - now);
    for (const os::Poller::Event& event : poller_.wait(limit)) {
      event.owner != nullptr ? static_cast<Link*>(event.owner)->on_event(event) : start_arrivals();
    }
  }
}

}  // namespace oncely::server
