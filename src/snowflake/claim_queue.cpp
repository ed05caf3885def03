#include "snowflake/claim_queue.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "os/clocks.hpp"
#include "os/entropy.hpp"

namespace oncely {

using namespace std::chrono_literals;

ClaimQueue::ClaimQueue(const RegistryAddress& address, std::chrono::milliseconds patience)
    : came_(os::boot_now()), last_wait_(came_ + patience), jitter_(os::random_number()) {
  constexpr std::string_view scheme = "sqlite:";
  if (traits_of(address.location).embedded && address.url.starts_with(scheme))
    path_ = address.url.substr(scheme.size()) + "-queue";
}

std::optional<BootTime> ClaimQueue::enter() {
  const BootTime now = os::boot_now();
  if (path_.empty() || file_ >= 0 || now >= last_wait_) return std::nullopt;
  const int file =
      open(path_.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0666);
  if (file < 0) return std::nullopt;
  if (flock(file, LOCK_EX | LOCK_NB) == 0) {
    file_ = file;
    return std::nullopt;
  }
  const bool taken = errno == EWOULDBLOCK;
  close(file);
  // Each turn makes the file anew, so its time shows whether the queue moves.
  std::error_code gone;
  if (const auto turn = std::filesystem::last_write_time(path_, gone); turn != seen_turn_) {
    seen_turn_ = turn;
    seen_since_ = now;
  }
  if (!taken || now - seen_since_ >= longest_turn) return std::nullopt;
  const auto waited = std::chrono::ceil<std::chrono::microseconds>(now - came_);
  return now + jitter_.around(std::min<std::chrono::microseconds>(1ms + waited / 4, 100ms));
}

void ClaimQueue::leave() noexcept {
  if (file_ < 0) return;
  // The name goes first. A forked child may keep the lock, but then only on a file without a name.
  unlink(path_.c_str());
  close(std::exchange(file_, -1));
}

}  // namespace oncely
