#include "os/poller.hpp"

#include <oncely/error.hpp>

#if !ONCELY_PORTABLE_OS
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "os/host.hpp"
#endif

namespace oncely::os {

#if ONCELY_PORTABLE_OS

// NOLINTBEGIN(readability-convert-member-functions-to-static)
Poller::Poller() { Error::fixed(ErrorCode::not_built, "this build has no epoll").raise(); }
Poller::~Poller() = default;
void Poller::watch(int /*socket*/, void* /*owner*/) const {}
std::span<const Poller::Event> Poller::wait(std::chrono::milliseconds /*limit*/) {
  return std::span(events_).first(0);
}
void Poller::interrupt() const noexcept {}
// NOLINTEND(readability-convert-member-functions-to-static)

#else

namespace {

bool add(int poller, int descriptor, std::uint32_t events, void* owner) {
  epoll_event event{events | EPOLLET, {owner}};
  return epoll_ctl(poller, EPOLL_CTL_ADD, descriptor, &event) == 0;
}

[[noreturn]] void fail(int cause) {
  Error(ErrorCode::system, "cannot watch connections: " + system_message(cause)).raise();
}

}  // namespace

Poller::Poller()
    : poller_(epoll_create1(EPOLL_CLOEXEC)), interrupter_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (poller_ >= 0 && interrupter_ >= 0 && add(poller_, interrupter_, EPOLLIN, nullptr)) return;
  const int cause = errno;
  close(interrupter_);
  close(poller_);
  fail(cause);
}

Poller::~Poller() {
  close(interrupter_);
  close(poller_);
}

void Poller::watch(int socket, void* owner) const {
  if (!add(poller_, socket, EPOLLIN | EPOLLOUT | EPOLLRDHUP, owner)) fail(errno);
}

std::span<const Poller::Event> Poller::wait(std::chrono::milliseconds limit) {
  std::array<epoll_event, std::tuple_size_v<decltype(events_)> > raw;  // NOLINT(*-member-init)
  const int found = epoll_wait(poller_, raw.data(), raw.size(), static_cast<int>(limit.count()));
  const auto count = static_cast<std::size_t>(std::max(found, 0));
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint32_t flags = raw[i].events;
    events_[i] = {raw[i].data.ptr, (flags & EPOLLIN) != 0,
                  (flags & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0};
  }
  return std::span(events_).first(count);
}

// Every write is a new edge, so the counter need never be read.
void Poller::interrupt() const noexcept { eventfd_write(interrupter_, 1); }

#endif

}  // namespace oncely::os
