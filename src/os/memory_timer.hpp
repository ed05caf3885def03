#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>

namespace oncely::os {

/// A timer whose end the kernel writes into this process's memory, so that seeing it costs one
/// load. No thread of the process has a part in that. So the end shows at once even if the process
/// was stopped or starved of CPU time, or the host was suspended.
///
/// It is a timerfd that a Linux AIO request polls. The kernel completes that request from the
/// timer's interrupt, by advancing the tail of a ring that is mapped into the process.
class MemoryTimer {
 public:
  MemoryTimer() noexcept;
  MemoryTimer(const MemoryTimer&) = delete;
  MemoryTimer& operator=(const MemoryTimer&) = delete;
  ~MemoryTimer();

  /// Returns a number that changes whenever the timer ends. It is null if the system has no such
  /// timer, and then `restart` must not be called.
  [[nodiscard]] const std::atomic<std::uint32_t>* signal() const noexcept { return signal_; }

  /// Makes the timer end after `span` on the boot clock. It returns the value that `signal` has
  /// until then, or nothing after a failure. Only one thread may call it.
  std::optional<std::uint32_t> restart(std::chrono::nanoseconds span) noexcept;

 private:
  [[maybe_unused]] int timer_ = -1;
  [[maybe_unused]] unsigned long context_ = 0;
  const std::atomic<std::uint32_t>* signal_ = nullptr;
  std::optional<std::uint32_t> polled_at_;  // The signal's value when the last request was made.
};

}  // namespace oncely::os
