// These versions use POSIX, and `ntp_adjtime`, which glibc and macOS both have. Where POSIX has no
// answer, a few lines ask macOS in its own way. Those lines have been compiled but never run.

#include "os/platform.hpp"

#if ONCELY_PORTABLE_OS

#include <fcntl.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/timex.h>
#include <unistd.h>
#ifdef __APPLE__
#include <sys/mount.h>
#include <sys/random.h>
#endif

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "os/fork.hpp"

namespace oncely::os {

ssize_t read_kernel_entropy(void* into, std::size_t size) noexcept {
  const std::size_t count = std::min<std::size_t>(size, 256);  // The call refuses to give more.
  return getentropy(into, count) == 0 ? static_cast<ssize_t>(count) : -1;
}

// Device numbers differ between systems, and a wrong device would give the same bytes every time.
bool is_random_device(dev_t /*device*/) noexcept { return false; }

const char* const no_entropy_message =
    "no source of randomness: getentropy failed; allow that call (getrandom on Linux) in this "
    "sandbox";

void erase_secret(std::span<std::uint8_t> bytes) noexcept {
  for (volatile std::uint8_t& byte : bytes) byte = 0;
}

// POSIX has no such advice, so `wipe_if_forked` does the work.
void advise_wipe_on_fork(void* /*pages*/, std::size_t /*size*/) noexcept {}

void name_this_thread(const char* /*name*/) noexcept {}

std::optional<NtpState> read_ntp_state() noexcept {
  timex request{};  // With no mode bit set, ntp_adjtime only reads.
  const int state = ntp_adjtime(&request);
  if (state < 0) return std::nullopt;
  return NtpState{state != TIME_ERROR, std::chrono::microseconds(request.esterror)};
}

std::optional<FileIdentity> identify_file(const std::string& path) {
  struct stat file{};
  if (stat(path.c_str(), &file) != 0) return std::nullopt;
  FileIdentity identity{"", std::to_string(file.st_ino)};
#ifdef __APPLE__
  // The birth time alone would not do, because a copy can keep it on macOS.
  identity.birth = std::to_string(file.st_birthtimespec.tv_sec) + '.' +
                   std::to_string(1'000'000'000 + file.st_birthtimespec.tv_nsec).substr(1);
#endif
  return identity;
}

FileSystem file_system_of([[maybe_unused]] const std::string& path) noexcept {
#ifdef __APPLE__
  if (struct statfs disk{}; statfs(path.c_str(), &disk) == 0) {
    return (disk.f_flags & MNT_LOCAL) != 0 ? FileSystem::local : FileSystem::network;
  }
#endif
  return FileSystem::unknown;
}

bool name_without_replacing(const std::string& from, const std::string& to) noexcept {
  return link(from.c_str(), to.c_str()) == 0;
}

int open_stream_socket(int family) noexcept {
  const DelayFork delay;  // A child that was forked before FD_CLOEXEC is set would keep the socket.
  const int made = socket(family, SOCK_STREAM, 0);
  if (made < 0) return -1;
  if (fcntl(made, F_SETFD, FD_CLOEXEC) != 0 || fcntl(made, F_SETFL, O_NONBLOCK) != 0) {
    close(made);
    return -1;
  }
  confine_sigpipe(made);
  return made;
}

bool peer_has_left(int socket) noexcept {
  char next = 0;
  const ssize_t count = recv(socket, &next, 1, MSG_PEEK | MSG_DONTWAIT);
  return count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR);
}

// macOS sends SIGPIPE to the whole process, so it is not enough that the writing thread blocks it.
void confine_sigpipe([[maybe_unused]] int socket) noexcept {
#ifdef SO_NOSIGPIPE
  const int on = 1;
  setsockopt(socket, SOL_SOCKET, SO_NOSIGPIPE, &on, sizeof on);
#endif
}

void discard_sigpipe() noexcept {
  sigset_t signals;
  if (sigpending(&signals) != 0 || sigismember(&signals, SIGPIPE) != 1) return;
  // The pending signal may be the process's, and another thread may take it first. So this thread
  // sends itself one, which merges with any that it has, and `sigwait` then returns at once.
  if (pthread_kill(pthread_self(), SIGPIPE) != 0) return;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  int taken = 0;
  sigwait(&signals, &taken);
}

}  // namespace oncely::os

#endif
