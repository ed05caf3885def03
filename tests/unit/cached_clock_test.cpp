#include "os/cached_clock.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "os/clocks.hpp"
#include "unit/support.hpp"

namespace oncely {
namespace {

bool is_live(os::CachedClock& clock) {
  detail::CachedReading reading;
  static_cast<void>(clock.now(reading));
  return reading.exists();
}

/// Counts the spells in which a bound was broken. A hypervisor that stalls one CPU may cause a few,
/// while a missing guard causes one at nearly every chance.
class Breaches {
 public:
  void note(bool broken) {
    spells_ += broken && !broken_ ? 1 : 0;
    broken_ = broken;
  }
  [[nodiscard]] bool few() const { return spells_ <= 3; }

 private:
  int spells_ = 0;
  bool broken_ = false;
};

class CachedClock : public testing::Test {
 protected:
  void SetUp() override {
    if (clock_) return;
    // test_unit.py makes sure that these tests are not skipped on Linux.
    GTEST_SKIP() << "this system has no timer in memory";
  }

  /// Mints for `span`, and returns how many IDs came while the cache was live. It returns -1 if
  /// the IDs' times were outside the promised bounds.
  static int mint_and_check(Snowflake& generator, std::chrono::milliseconds span) {
    const auto clock = os::CachedClock::open();
    int cached = 0;
    int ids = 0;
    Breaches late;
    for (const BootTime end = os::boot_now() + span; os::boot_now() < end;) {
      const WallTime before = os::wall_now();
      const WallTime time = generator.layout().decompose(generator.next()).time();
      late.note(time < before - 4ms);
      if (!late.few() || time > os::wall_now()) return -1;
      // Asking this seldom leaves it to the generator to wake the thread.
      if (++ids % 128 == 0 && is_live(*clock)) ++cached;
    }
    return cached;
  }

  Snowflake open() { return Snowflake::open(registry_.url(), {.cached_clock = true}); }

  const std::shared_ptr<os::CachedClock> clock_ = os::CachedClock::open();
  const TestRegistry registry_{with_layout("time:38,node:2,sequence:23,epoch=2026-01-01")};
};

TEST_F(CachedClock, ItRunsOnlyWhileIdsAreMintedQuicklyAndTheNextIdIsThenExact) {
  auto generator = open();
  for (int i = 0; i < 20; ++i) {
    static_cast<void>(generator.next());
    std::this_thread::sleep_for(1ms);
    ASSERT_FALSE(is_live(*clock_));
  }
  EXPECT_GT(mint_and_check(generator, 500ms), 0);
  // The thread may be late, and its reading dead, several times before its run is over.
  int dead_in_a_row = 0;
  for (int looks = 0; looks < 1000 && dead_in_a_row < 30; ++looks) {
    std::this_thread::sleep_for(10ms);
    dead_in_a_row = is_live(*clock_) ? 0 : dead_in_a_row + 1;
  }
  ASSERT_EQ(dead_in_a_row, 30);
  const WallTime before = os::wall_now();
  EXPECT_GE(generator.layout().decompose(generator.next()).time(), before);
}

TEST_F(CachedClock, TheFirstIdAfterAPauseOfTheProcessIsNotStale) {
  auto generator = open();
  const pid_t child = fork();
  if (child == 0) {
    static_cast<void>(generator.next());
    const int cached = mint_and_check(generator, 2s);
    _exit(cached > 0 ? 0 : cached == 0 ? 1 : 2);
  }
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    std::this_thread::sleep_for(20ms);
    kill(child, SIGSTOP);
    std::this_thread::sleep_for(20ms);
    kill(child, SIGCONT);
  }
  EXPECT_EQ(status, 0) << "status 256 means that nothing was cached, and 512 a stale ID";
}

TEST_F(CachedClock, AReadingNeverShowsADeadlineLate) {
  int cached = 0;
  Breaches late;
  for (const BootTime end = os::boot_now() + 300ms; os::boot_now() < end;) {
    const BootTime before = os::boot_now();
    detail::CachedReading reading;
    const Now now = clock_->now(reading);
    late.note(reading.exists() && now.boot < before);
    if (reading.exists()) ++cached;
  }
  EXPECT_GT(cached, 0);
  EXPECT_TRUE(late.few());
}

TEST(CachedClockOption, ASystemWithoutTheTimerGetsAWarningAndItsIds) {
  const TestRegistry registry;
  std::atomic<int> warnings = 0;
  SnowflakeOptions options{.cached_clock = true};
  options.on_event = [&](const Event& event) {
    warnings += event.kind == EventKind::clock_not_cached ? 1 : 0;
  };
  auto generator = Snowflake::open(registry.url(), options);
  EXPECT_TRUE(generator.try_next());
  EXPECT_EQ(warnings, os::CachedClock::open() ? 0 : 1);
}

}  // namespace
}  // namespace oncely
