#include "os/fast_clock.hpp"

#include "os/clocks.hpp"
#include "unit/support.hpp"

namespace oncely {
namespace {

// test_aarch64.py reads the property, to learn whether the counter gave any of the readings.
TEST(FastClock, NeverGivesAMillisecondThatHasEnded) {
  int by_counter = 0;
  for (const BootTime end = os::boot_now() + 500ms; os::boot_now() < end;) {
    const std::uint64_t refreshed_at = os::clock_cache.cycles;
    const WallTime before = os::wall_now();
    const WallTime time = os::fast_now().wall;
    ASSERT_TRUE(before <= time && time <= os::wall_now());
    if (os::clock_cache.valid_for > 0 && os::clock_cache.cycles == refreshed_at) ++by_counter;
  }
  EXPECT_TRUE(os::cycle_counter_usable() || by_counter == 0);
  RecordProperty("by_counter", by_counter);
}

}  // namespace
}  // namespace oncely
