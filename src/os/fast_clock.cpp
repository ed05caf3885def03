#include "os/fast_clock.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <string_view>

#include "os/clocks.hpp"

namespace oncely::os {
namespace {

using namespace std::chrono_literals;

#if defined(__aarch64__)
[[maybe_unused]] constexpr std::string_view counter_name = "arch_sys_counter\n";
// A reading can be behind the true time by one step of the counter, which is 1 us at 1 MHz, and by
// as long as the processor can run ahead of an earlier instruction.
constexpr std::chrono::nanoseconds counter_lag = 2us;
#else
[[maybe_unused]] constexpr std::string_view counter_name = "tsc\n";
constexpr std::chrono::nanoseconds counter_lag = 0ns;
#endif

#if ONCELY_PORTABLE_OS
constexpr bool kernel_trusts_counter() noexcept { return false; }
#else
bool kernel_trusts_counter() noexcept {
  const char* setting = std::getenv("ONCELY_CYCLE_COUNTER");
  if (setting != nullptr && std::string_view(setting) == "0") return false;
  const int file = open("/sys/devices/system/clocksource/clocksource0/current_clocksource",
                        O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  std::array<char, counter_name.size() + 1> name{};
  const ssize_t length = read(file, name.data(), name.size() - 1);
  close(file);
  return length > 0 && std::string_view(name.data()) == counter_name && read_cycles() != 0;
}
#endif

/// Measures a lower bound on the cycle counter's rate. It measures again after every few
/// milliseconds of use, in case a virtual machine moves to a host with a slower counter.
class Calibration {
 public:
  /// The caller must have read the counter (`before`) first, and the boot clock (`boot`) second.
  double cycles_per_ns(std::uint64_t before, BootTime boot) noexcept {
    const auto elapsed = boot - boot_;
    if (elapsed < 4ms) return rate_;
    // The cycles were counted inside the timed span, so the rate can come out too high only by
    // `counter_lag` in 4 ms, which is far within the margin. A span of 100 ms or more is ignored,
    // because the host may have been suspended during it.
    if (cycles_ != 0 && before > cycles_ && elapsed < 100ms) {
      const double rate =
          static_cast<double>(before - cycles_) / static_cast<double>(elapsed.count());
      // Use the lower of two measurements, so that one jump of the counter has no effect.
      rate_ = margin * std::min(rate, last_measured_);
      last_measured_ = rate;
    }
    boot_ = boot_now();
    cycles_ = read_cycles();
    return rate_;
  }

 private:
  // NTP changes a clock's rate by far less than this, and changes the wall and boot clocks alike.
  static constexpr double margin = 0.98;

  BootTime boot_{};
  std::uint64_t cycles_ = 0;
  double last_measured_ = 0;
  double rate_ = 0;
};

constinit thread_local Calibration calibration;

/// Uses the boot clock in place of the cycle counter. The boot clock runs at the wall clock's rate,
/// so the wall clock needs to be read only when the millisecond is over.
void refresh_by_boot_clock(Now& cached) noexcept {
  const BootTime boot = boot_now();
  if (boot < cached.boot && cached.boot - boot <= 1ms) return;
  const std::chrono::nanoseconds wall = read_clock(CLOCK_REALTIME);
  const auto millisecond = std::chrono::floor<std::chrono::milliseconds>(wall);
  cached = {WallTime(millisecond), boot + (millisecond + 1ms - wall)};
}

}  // namespace

bool cycle_counter_usable() noexcept {
  // This is initialised by hand, since a fork could copy a static's guard while it is locked.
  static constinit std::atomic<int> answer{-1};
  int known = answer.load(std::memory_order_relaxed);
  if (known < 0) {
    known = kernel_trusts_counter() ? 1 : 0;
    answer.store(known, std::memory_order_relaxed);
  }
  return known == 1;
}

void refresh_clock_cache() noexcept {
  ClockCache& cache = clock_cache;
  if (!cycle_counter_usable()) return refresh_by_boot_clock(cache.now);
  cache.cycles = read_cycles();
  const std::chrono::nanoseconds wall = read_clock(CLOCK_REALTIME);
  const BootTime boot = boot_now();
  const auto millisecond = std::chrono::floor<std::chrono::milliseconds>(wall);
  const std::chrono::nanoseconds left = millisecond + 1ms - wall;
  const double rate = calibration.cycles_per_ns(cache.cycles, boot);
  const std::chrono::nanoseconds sure = std::max(left - counter_lag, 0ns);
  cache.valid_for = static_cast<std::uint64_t>(static_cast<double>(sure.count()) * rate);
  cache.now = {WallTime(millisecond), boot + left};
}

}  // namespace oncely::os
