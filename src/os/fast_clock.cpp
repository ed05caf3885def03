#include "os/fast_clock.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <string_view>

#include "os/clocks.hpp"

namespace oncely::os {
namespace {

using namespace std::chrono_literals;

bool kernel_trusts_counter() noexcept {
  const char* setting = std::getenv("ONCELY_CYCLE_COUNTER");
  if (setting != nullptr && std::string_view(setting) == "0") return false;
  const int file = open("/sys/devices/system/clocksource/clocksource0/current_clocksource",
                        O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  std::array<char, 16> name{};
  const ssize_t length = read(file, name.data(), name.size() - 1);
  close(file);
  return length > 0 && std::string_view(name.data()) == "tsc\n" && read_cycles() != 0;
}

/// A lower bound on the counter's rate, measured afresh every few milliseconds of use, so that a
/// move to a host with a slower counter corrects itself.
class Calibration {
 public:
  /// The clock showed `boot` some time after the counter showed `before`.
  double cycles_per_ns(std::uint64_t before, BootTime boot) noexcept {
    const auto elapsed = boot - boot_;
    if (elapsed < 4ms) return rate_;
    // The counted cycles lie inside the timed span, so the quotient can only be too low. Longer
    // spans might hold a suspend.
    if (cycles_ != 0 && before > cycles_ && elapsed < 100ms) {
      const double rate =
          static_cast<double>(before - cycles_) / static_cast<double>(elapsed.count());
      // The lower of two measurements, so that one jump of the counter is not believed.
      rate_ = margin * std::min(rate, last_measured_);
      last_measured_ = rate;
    }
    boot_ = boot_now();
    cycles_ = read_cycles();
    return rate_;
  }

 private:
  // NTP changes the wall clock's rate by far less, and it moves the boot clock's with it.
  static constexpr double margin = 0.98;

  BootTime boot_{};
  std::uint64_t cycles_ = 0;
  double last_measured_ = 0;
  double rate_ = 0;
};

constinit thread_local Calibration calibration;

/// The boot clock stands in for the counter: it keeps pace with the wall clock, so that one is
/// read only when the millisecond is over.
void refresh_by_boot_clock(Now& cached) noexcept {
  const BootTime boot = boot_now();
  if (boot < cached.boot && cached.boot - boot <= 1ms) return;
  const std::chrono::nanoseconds wall = read_clock(CLOCK_REALTIME);
  const auto millisecond = std::chrono::floor<std::chrono::milliseconds>(wall);
  cached = {WallTime(millisecond), boot + (millisecond + 1ms - wall)};
}

}  // namespace

bool cycle_counter_usable() noexcept {
  // No function-local static: its guard could be held by another thread at a fork.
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
  cache.valid_for = static_cast<std::uint64_t>(static_cast<double>(left.count()) * rate);
  cache.now = {WallTime(millisecond), boot + left};
}

}  // namespace oncely::os
