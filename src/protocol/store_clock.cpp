#include "protocol/store_clock.hpp"

#include <algorithm>

#include "protocol/clock_check.hpp"

namespace oncely {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

void StoreClock::note(const StoreState& reply, BootTime sent, Now now) {
  if (!reply.clock) return;
  const bool jumped_back = reading_ && *reply.clock + clock_tolerance < reading_->clock;
  const milliseconds offset = clock_offset(*reply.clock, sent, now);
  const auto doubt = std::chrono::ceil<milliseconds>(now.boot - sent) / 2;
  reading_ = {*reply.clock, reply.clock_step, offset - std::clamp(offset, -doubt, doubt), now};
  ahead_ = reading_->offset > clock_tolerance;
  outvoted_ = ahead_ && (outvoted_ || jumped_back);
}

bool StoreClock::needs_check(Now now) const {
  return checking_ && (!checked_ || clock_moved(*checked_, now));
}

void StoreClock::pass_check(Now now) {
  checked_ = now;
  outvoted_ = ahead_;
}

WallTime StoreClock::reached(Now now) const {
  return goes_by_own_clock() ? now.wall : reading_->clock;
}

WallTime StoreClock::at_most(Now now) const {
  return reading_ ? std::max(reached(now), reading_->clock + reading_->step) : now.wall;
}

bool StoreClock::stale(Now now) const { return !reading_ || now.boot - reading_->at.boot > 100ms; }

std::optional<milliseconds> StoreClock::offset() const {
  return reading_ ? std::optional(reading_->offset) : std::nullopt;
}

bool StoreClock::stepped(Now now) const { return reading_ && clock_moved(reading_->at, now, 1s); }

}  // namespace oncely
