#include "os/entropy.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cerrno>

#include "os/platform.hpp"
#include "text/hex.hpp"

namespace oncely::os {
namespace {

template <typename Read>
bool read_fully(std::span<std::uint8_t> bytes, Read read_some) {
  while (!bytes.empty()) {
    const ssize_t count = read_some(bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
  return true;
}

bool read_urandom(std::span<std::uint8_t> bytes) {
  const int file = open("/dev/urandom", O_RDONLY | O_CLOEXEC | O_NOCTTY);
  if (file < 0) return false;
  // In a badly built chroot the path can be a plain file, or /dev/zero.
  struct stat status{};
  const bool genuine =
      fstat(file, &status) == 0 && S_ISCHR(status.st_mode) && is_random_device(status.st_rdev);
  const bool filled = genuine && read_fully(bytes, [file](void* into, std::size_t size) {
                        return read(file, into, size);
                      });
  close(file);
  return filled;
}

}  // namespace

bool try_fill_with_entropy(std::span<std::uint8_t> bytes) noexcept {
  return read_fully(bytes, read_kernel_entropy) || read_urandom(bytes);
}

Error entropy_error() noexcept {
  return Error::fixed(ErrorCode::entropy_failed, no_entropy_message);
}

void fill_with_entropy(std::span<std::uint8_t> bytes) {
  if (!try_fill_with_entropy(bytes)) entropy_error().raise();
}

std::uint64_t random_number() {
  std::array<std::uint8_t, 8> bytes{};
  fill_with_entropy(bytes);
  return std::bit_cast<std::uint64_t>(bytes);
}

std::string random_token() {
  std::array<std::uint8_t, 16> bytes{};
  fill_with_entropy(bytes);
  return to_hex(bytes);
}

}  // namespace oncely::os
