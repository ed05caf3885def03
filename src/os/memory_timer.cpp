#include "os/memory_timer.hpp"

#if !ONCELY_PORTABLE_OS
#include <linux/aio_abi.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <thread>
#endif

namespace oncely::os {

#if ONCELY_PORTABLE_OS

MemoryTimer::MemoryTimer() noexcept = default;
MemoryTimer::~MemoryTimer() = default;
std::optional<std::uint32_t> MemoryTimer::restart(std::chrono::nanoseconds /*span*/) noexcept {
  return polled_at_;
}

#else

namespace {

using namespace std::chrono_literals;

/// An AIO context is the address of this header (`struct aio_ring` in the kernel's fs/aio.c).
struct Ring {
  std::uint32_t id, size, head;
  std::atomic<std::uint32_t> tail;
  std::uint32_t magic, compatible_features, incompatible_features;
};

constexpr std::uint32_t ring_magic = 0xa10a10a1;
constexpr std::uint16_t poll_command = 5;  // IOCB_CMD_POLL, which Linux has had since 4.19

}  // namespace

MemoryTimer::MemoryTimer() noexcept : timer_(timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC)) {
  if (timer_ < 0 || syscall(SYS_io_setup, 1, &context_) != 0) return;
  const auto* ring = reinterpret_cast<const Ring*>(context_);  // NOLINT(performance-no-int-to-ptr)
  if (ring->magic != ring_magic || ring->incompatible_features != 0) return;
  signal_ = &ring->tail;
  // A sandbox may accept these calls and never signal, so the timer must be seen to work once.
  const std::optional<std::uint32_t> before = restart(50us);
  for (int looks = 0; before && looks < 100; ++looks) {
    std::this_thread::sleep_for(100us);
    if (*signal_ != *before) return;
  }
  signal_ = nullptr;
}

MemoryTimer::~MemoryTimer() {
  if (context_ != 0) syscall(SYS_io_destroy, context_);
  if (timer_ >= 0) close(timer_);
}

std::optional<std::uint32_t> MemoryTimer::restart(std::chrono::nanoseconds span) noexcept {
  const itimerspec setting{{}, {span / 1s, (span % 1s).count()}};
  if (timerfd_settime(timer_, 0, &setting, nullptr) != 0) return std::nullopt;
  if (polled_at_ == signal_->load()) return polled_at_;
  // A request serves for one end of the timer. Take its result out of the ring, and make another.
  io_event result{};
  timespec no_wait{};
  syscall(SYS_io_getevents, context_, 0, 1, &result, &no_wait);
  iocb request{};
  request.aio_lio_opcode = poll_command;
  request.aio_fildes = static_cast<std::uint32_t>(timer_);
  request.aio_buf = POLLIN;
  iocb* requests = &request;
  polled_at_ = signal_->load();
  if (syscall(SYS_io_submit, context_, 1, &requests) != 1) polled_at_.reset();
  return polled_at_;
}

#endif

}  // namespace oncely::os
