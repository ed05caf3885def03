#pragma once

#include <array>
#include <chrono>
#include <span>

namespace oncely::os {

/// Tells one thread when sockets become ready, with Linux's edge-triggered epoll. It reports each
/// change once, so the caller must remember what is ready until it has used that up.
class Poller {
 public:
  /// The portable build has no poller, and must not construct one.
  static constexpr bool available = !ONCELY_PORTABLE_OS;

  struct Event {
    void* owner = nullptr;  ///< It is null after an `interrupt`.
    bool readable = false;
    bool ended = false;  ///< The peer has closed its side, or the connection has failed.
  };

  /// It and `watch` throw Error if the system refuses.
  Poller();
  Poller(const Poller&) = delete;
  Poller& operator=(const Poller&) = delete;
  ~Poller();

  /// Reports whenever `socket` gets input or room for output, until it is closed.
  void watch(int socket, void* owner) const;

  /// Waits up to `limit` for events, which stay valid until the next call.
  std::span<const Event> wait(std::chrono::milliseconds limit);

  /// Ends the present wait, or the next one. Any thread may call it.
  void interrupt() const noexcept;

 private:
  [[maybe_unused]] int poller_ = -1;
  [[maybe_unused]] int interrupter_ = -1;
  std::array<Event, 128> events_{};
};

}  // namespace oncely::os
