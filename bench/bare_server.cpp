// bench_bare_server PORT REQUEST_SIZE REPLY: the least that a server can do. It reads, and writes
// REPLY once for each REQUEST_SIZE bytes, or once for each read if that size is 0. It is the floor
// beside which bench/service.py measures the service.

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string>

namespace {

void watch(int poller, int socket) {
  epoll_event event{EPOLLIN | EPOLLET, {.fd = socket}};
  epoll_ctl(poller, EPOLL_CTL_ADD, socket, &event);
}

int listen_on(std::uint16_t port) {
  const int listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
  if (listener < 0) return -1;
  const int on = 1;
  setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);  // Connections inherit it.
  const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
  const bool bound =
      bind(listener, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  return bound && listen(listener, SOMAXCONN) == 0 ? listener : -1;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const int listener = listen_on(static_cast<std::uint16_t>(std::stoi(argv[1])));
  if (listener < 0) return 1;
  const std::size_t request_size = std::stoul(argv[2]);
  const std::string reply = argv[3];
  std::array<char, 2048> input{};
  std::string replies;
  while (replies.size() < input.size() * reply.size()) replies += reply;

  const int poller = epoll_create1(0);
  watch(poller, listener);
  std::array<epoll_event, 128> events{};
  for (int ready = 0; (ready = epoll_wait(poller, events.data(), events.size(), -1)) >= 0;) {
    for (const epoll_event& event : std::span(events).first(static_cast<std::size_t>(ready))) {
      const int socket = event.data.fd;
      if (socket == listener) {
        for (int next = 0; (next = accept(listener, nullptr, nullptr)) >= 0;) watch(poller, next);
      } else if (const ssize_t got = recv(socket, input.data(), input.size(), MSG_DONTWAIT);
                 got > 0) {
        const std::size_t count =
            request_size == 0 ? 1 : static_cast<std::size_t>(got) / request_size;
        // Anything that is too short, such as a client's greeting, gets one reply.
        send(socket, replies.data(), std::max<std::size_t>(count, 1) * reply.size(), MSG_NOSIGNAL);
      } else if (got == 0) {
        close(socket);
      }
    }
  }
  return 1;
}
