#include "os/platform.hpp"

#if !ONCELY_PORTABLE_OS

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/timex.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>

namespace oncely::os {

ssize_t read_kernel_entropy(void* into, std::size_t size) noexcept {
  return getrandom(into, size, 0);
}

bool is_random_device(dev_t device) noexcept {
  return device == makedev(1, 9) || device == makedev(1, 8);
}

const char* const no_entropy_message =
    "no source of randomness: getrandom failed and /dev/urandom cannot be read; allow "
    "one of them in this sandbox";

void erase_secret(std::span<std::uint8_t> bytes) noexcept {
  explicit_bzero(bytes.data(), bytes.size());
}

void advise_wipe_on_fork(void* pages, std::size_t size) noexcept {
  madvise(pages, size, MADV_WIPEONFORK);
}

void name_this_thread(const char* name) noexcept { pthread_setname_np(pthread_self(), name); }

std::optional<NtpState> read_ntp_state() noexcept {
  timex request{};  // With no mode bit set, adjtimex only reads.
  const int state = adjtimex(&request);
  if (state < 0) return std::nullopt;
  return NtpState{state != TIME_ERROR, std::chrono::microseconds(request.esterror)};
}

std::optional<FileIdentity> identify_file(const std::string& path) {
  struct statx file{};
  if (statx(AT_FDCWD, path.c_str(), 0, STATX_BTIME, &file) != 0) return std::nullopt;
  if ((file.stx_mask & STATX_BTIME) == 0) return FileIdentity{};
  const std::string nine_digits = std::to_string(1'000'000'000 + file.stx_btime.tv_nsec).substr(1);
  return FileIdentity{std::to_string(file.stx_btime.tv_sec) + '.' + nine_digits, ""};
}

FileSystem file_system_of(const std::string& path) noexcept {
  struct statfs disk{};
  if (statfs(path.c_str(), &disk) != 0) return FileSystem::unknown;
  switch (static_cast<std::uint32_t>(disk.f_type)) {
    case 0x6969:      // NFS
    case 0xFF534D42:  // CIFS
    case 0xFE534D42:  // SMB2
      return FileSystem::network;
    case 0x01021994:  // tmpfs
    case 0x794C7630:  // overlayfs
      return FileSystem::temporary;
    default: return FileSystem::local;
  }
}

bool name_without_replacing(const std::string& from, const std::string& to) noexcept {
  return renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0 ||
         link(from.c_str(), to.c_str()) == 0;
}

int open_stream_socket(int family) noexcept {
  return socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

bool peer_has_left(int socket) noexcept {
  pollfd watched{socket, POLLRDHUP, 0};
  return poll(&watched, 1, 0) > 0;
}

// Linux sends SIGPIPE only to the thread that wrote.
void confine_sigpipe(int /*socket*/) noexcept {}

void discard_sigpipe() noexcept {
  sigset_t pipe;
  sigemptyset(&pipe);
  sigaddset(&pipe, SIGPIPE);
  const timespec at_once{};
  sigtimedwait(&pipe, nullptr, &at_once);
}

}  // namespace oncely::os

#endif
