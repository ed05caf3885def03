#include "registry/network.hpp"

#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <future>
#include <memory>

#include "os/fork.hpp"
#include "os/host.hpp"
#include "os/platform.hpp"

namespace oncely {
namespace {

using Addresses = std::unique_ptr<addrinfo, decltype(&freeaddrinfo)>;

Addresses addresses_of(const std::string& host, const char* port, int flags) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  hints.ai_flags = flags;
  addrinfo* first = nullptr;
  return {getaddrinfo(host.c_str(), port, &hints, &first) == 0 ? first : nullptr, freeaddrinfo};
}

std::vector<std::string> look_up(const std::string& host, int flags) {
  const Addresses first = addresses_of(host, nullptr, flags);
  std::vector<std::string> addresses;
  for (const addrinfo* entry = first.get(); entry != nullptr; entry = entry->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    if (getnameinfo(entry->ai_addr, entry->ai_addrlen, text.data(), text.size(), nullptr, 0,
                    NI_NUMERICHOST) == 0) {
      addresses.emplace_back(text.data());
    }
  }
  return addresses;
}

}  // namespace

int await_socket(int socket, int events, const Deadline& deadline) {
  const os::AllowFork allow;
  while (!deadline.passed()) {
    pollfd watched{socket, static_cast<short>(events), 0};
    if (poll(&watched, 1, static_cast<int>(deadline.slice().count())) > 0) return watched.revents;
  }
  return 0;
}

bool run_aside(std::function<void()> call, const Deadline& deadline) {
  const os::AllowFork allow;
  const auto task = std::make_shared<std::packaged_task<void()>>(std::move(call));
  const std::future<void> ended = task->get_future();
  os::start_quiet_thread([task] { (*task)(); }).detach();
  while (ended.wait_for(deadline.slice()) != std::future_status::ready) {
    if (deadline.passed()) return false;
  }
  return true;
}

std::vector<std::string> resolve(const std::string& host, const Deadline& deadline) {
  if (auto numeric = look_up(host, AI_NUMERICHOST); !numeric.empty()) return numeric;
  const auto found = std::make_shared<std::vector<std::string>>();
  if (!run_aside([host, found] { *found = look_up(host, 0); }, deadline)) return {};
  return *found;
}

std::string send_and_receive(const Endpoint& server, std::string_view request,
                             const Deadline& deadline) {
  const Addresses peer =
      addresses_of(server.host, std::to_string(server.port).c_str(), AI_NUMERICHOST);
  const int fd = peer ? os::open_stream_socket(peer->ai_family) : -1;
  if (fd < 0) return "";
  std::string reply;
  const bool connecting = connect(fd, peer->ai_addr, peer->ai_addrlen) == 0 || errno == EINPROGRESS;
  if (connecting && await_socket(fd, POLLOUT, deadline) != 0 &&
      send(fd, request.data(), request.size(), MSG_NOSIGNAL) > 0) {
    std::array<char, 4096> piece{};
    ssize_t size = 0;
    while (reply.size() < (1U << 20) && await_socket(fd, POLLIN, deadline) != 0 &&
           (size = recv(fd, piece.data(), piece.size(), 0)) > 0) {
      reply.append(piece.data(), static_cast<std::size_t>(size));
    }
  }
  close(fd);
  return reply;
}

}  // namespace oncely
