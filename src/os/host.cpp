#include "os/host.hpp"

#include <oncely/error.hpp>

#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <pthread.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <system_error>

#include "os/platform.hpp"

namespace oncely::os {

std::string host_name() {
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "unknown";
}

std::optional<std::uint32_t> host_address_bits() {
  ifaddrs* list = nullptr;
  if (getifaddrs(&list) != 0) return std::nullopt;
  std::optional<std::uint32_t> v4;
  std::optional<std::uint32_t> v6;
  for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
    const sockaddr* address = entry->ifa_addr;
    if (address == nullptr || (entry->ifa_flags & (IFF_LOOPBACK | IFF_UP)) != IFF_UP) continue;
    if (address->sa_family == AF_INET && !v4) {
      v4 = ntohl(reinterpret_cast<const sockaddr_in*>(address)->sin_addr.s_addr);
    } else if (address->sa_family == AF_INET6 && !v6) {
      std::uint32_t last = 0;
      std::memcpy(&last, &reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr.s6_addr[12], 4);
      v6 = ntohl(last);
    }
  }
  freeifaddrs(list);
  return v4 ? v4 : v6;
}

bool in_container() {
  return access("/.dockerenv", F_OK) == 0 || access("/run/.containerenv", F_OK) == 0 ||
         environment("container") || environment("KUBERNETES_SERVICE_HOST");
}

std::optional<std::string> environment(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::string system_message(int code) { return std::generic_category().message(code); }

std::thread start_quiet_thread(std::function<void()> body) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  try {
    std::thread thread([body = std::move(body)] {
      name_this_thread("oncely");
      body();
    });
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return thread;
  } catch (const std::exception& failure) {
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    Error(ErrorCode::system, std::string("cannot start a thread: ") + failure.what()).raise();
  }
}

}  // namespace oncely::os
