#include <oncely/testing.hpp>

#include <oncely/error.hpp>

#include "diagnostics/reporting.hpp"
#include "os/clock_source.hpp"

namespace oncely {
namespace {

using std::chrono::sys_days;
using std::chrono::year;

WallTime checked(WallTime time) {
  if (time >= WallTime() && time < sys_days(year(10'000) / 1 / 1)) return time;
  bad_argument("a manual clock shows the years 1970 to 9999").raise();
}

}  // namespace

ManualClock::ManualClock() : ManualClock(sys_days(year(2026) / 1 / 1)) {}

ManualClock::ManualClock(WallTime start)
    : time_(std::make_shared<detail::ManualTime>(checked(start))) {}

WallTime ManualClock::now() const noexcept { return time_->now().wall; }

void ManualClock::advance(std::chrono::milliseconds span) {
  // The boot clock counts nanoseconds, which overflow after 292 years.
  const auto left = std::chrono::floor<std::chrono::milliseconds>(
      std::chrono::years(200) - time_->now().boot.time_since_epoch());
  if (span.count() < 0 || span > left) {
    bad_argument("time passes only forward, and for 200 years at most; use set() to step the clock")
        .raise();
  }
  time_->advance(span);
}

void ManualClock::set(WallTime time) { time_->set(checked(time)); }

}  // namespace oncely
