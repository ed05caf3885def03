#include <algorithm>
#include <atomic>
#include <mutex>
#include <set>
#include <thread>

#include "admin/fleet.hpp"
#include "os/fast_clock.hpp"
#include "time/times.hpp"
#include "unit/support.hpp"

namespace oncely {
namespace {

std::uint64_t held(const TestRegistry& registry, std::string_view name = "default") {
  return read_fleet(*registry.connect(name), 5s)->count(NodeState::held);
}

std::string epoch_ago(std::chrono::milliseconds span) {
  return ",epoch=" + format_time(os::wall_now() - span);
}

TEST(Snowflake, ThreadsGetDistinctRisingIdsAndAreNeverTakenForAClockStep) {
  const TestRegistry registry(with_layout("time:41,node:2,sequence:20"));
  auto generator = Snowflake::open(registry.url(), {.max_drift = 0ms, .max_wait = 0ms});
  std::vector<std::vector<Id>> ids(8, std::vector<Id>(30'000));
  std::vector<std::jthread> threads;
  threads.reserve(ids.size());
  for (auto& own : ids) {
    threads.emplace_back([&] {
      generator.fill(std::span(own).first(1000));
      for (Id& id : std::span(own).subspan(1000)) id = *generator.try_next();
    });
  }
  threads.clear();
  std::vector<Id> all;
  for (const auto& own : ids) {
    EXPECT_TRUE(rising(own));
    all.insert(all.end(), own.begin(), own.end());
  }
  std::sort(all.begin(), all.end());
  EXPECT_TRUE(rising(all));
}

TEST(Snowflake, AnIdCarriesTheExactMillisecond) {
  const TestRegistry registry(with_layout("time:41,node:2,sequence:20"));
  auto generator = Snowflake::open(registry.url());
  for (const WallTime end = os::wall_now() + 300ms; os::wall_now() < end;) {
    const WallTime before = os::wall_now();
    const WallTime time = generator.layout().decompose(generator.next()).time();
    ASSERT_TRUE(before <= time && time <= os::wall_now());
  }
  const bool cached = os::clock_cache.valid_for > 0;
  EXPECT_TRUE(os::cycle_counter_usable() || !cached);
}

TEST(Snowflake, AThreadThatAlternatesBetweenGeneratorsGetsEachOnesOwnIds) {
  const TestRegistry registry(with_layout("time:41,sequence:18,node:4"));
  std::vector<Snowflake> generators;
  generators.reserve(6);
  while (generators.size() < 6) generators.push_back(Snowflake::open(registry.url()));
  std::vector<std::vector<Id>> ids(6);
  for (std::size_t turn = 0; turn < 60'000; ++turn) {
    const std::size_t which = turn / 2 % 6;
    ids[which].push_back(generators[which].next());
    ASSERT_EQ(generators[which].layout().decompose(ids[which].back()).node(), which);
  }
  for (const auto& own : ids) EXPECT_TRUE(rising(own));
}

TEST(Snowflake, BorrowsUpToTheDriftLimitThenRefusesOrPaces) {
  const TestRegistry registry(with_layout("time:41,node:10,sequence:2"));
  auto generator = Snowflake::open(registry.url(), {.max_drift = 500ms});
  std::vector<Id> ids(1'000'000);
  const Filled filled = generator.try_fill(ids);
  EXPECT_GE(filled.count, 2004U);
  EXPECT_EQ(filled.error.value().code(), ErrorCode::clock_drift);
  EXPECT_GE(generator.stats().borrowed, 500ms);
  EXPECT_EQ(generator.stats().refusals.clock_drift, 1U);
  ids.resize(filled.count + 1000);
  generator.fill(std::span(ids).last(1000));
  EXPECT_TRUE(rising(ids));
  EXPECT_LE(generator.layout().decompose(ids.back()).time(), os::wall_now() + 500ms);
  EXPECT_TRUE(generator.stats().ready);
}

TEST(Snowflake, AFullTickThatWillNotClearInTimeThrowsClockDriftError) {
  // The tick has just begun and outlasts the lease, so the grant ends with it.
  const TestRegistry registry(with_layout("time:30,node:10,sequence:1,tick=1m" + epoch_ago(61s)));
  auto generator = Snowflake::open(registry.url(), {.max_wait = 0ms});
  std::vector<Id> ids(5);
  EXPECT_THROW(generator.fill(ids), ClockDriftError);
}

TEST(Snowflake, MintingAndRefusingAllocateNothing) {
  const TestRegistry registry(with_layout("time:41,node:10,sequence:4"));
  auto generator = Snowflake::open(registry.url());
  std::vector<Id> ids(100'000);
  const std::size_t before = allocations();
  static_cast<void>(generator.next());
  EXPECT_TRUE(generator.try_fill(ids).error);
  for (int i = 0; i < 1000; ++i) static_cast<void>(generator.try_next());
  EXPECT_EQ(allocations(), before);
  EXPECT_GT(before, 0U);
}

void open_in_turn(int generators) {
  NamespaceSettings request;
  request.nodes = {0, 3};
  const TestRegistry registry(request);
  std::set<Id> ids;
  for (int i = 0; i < generators; ++i) {
    SnowflakeOptions options{.start_timeout = 5s};
    // Rewriting a full history takes longer than all the rest of an open, so few opens do it.
    if (i % 10 != 0) options.history = {};
    ASSERT_TRUE(ids.insert(Snowflake::open(registry.url(), options).next()).second);
  }
  EXPECT_EQ(held(registry), 0U);
}

TEST(Snowflake, AThousandOpensRepeatNothingAndLeakNoNode) { open_in_turn(1000); }

// `./test long` runs this one.
TEST(Snowflake, DISABLED_TenThousandOpensRepeatNothingAndLeakNoNode) { open_in_turn(10'000); }

TEST(Snowflake, GeneratorsInTwoNamespacesAreBothRenewedAndReleased) {
  NamespaceSettings request;
  request.lease = 1500ms;
  const TestRegistry registry(request);
  init_namespace(*registry.connect("other"), request, 5s).value();
  {
    const auto one = Snowflake::open(registry.url());
    const auto two = Snowflake::open(registry.url(), {.namespace_name = "other"});
    for (int i = 0; i < 3000 && one.stats().renewals * two.stats().renewals == 0; ++i) {
      std::this_thread::sleep_for(10ms);
    }
    EXPECT_GT(one.stats().renewals * two.stats().renewals, 0U);
    EXPECT_EQ(held(registry) + held(registry, "other"), 2U);
  }
  EXPECT_EQ(held(registry) + held(registry, "other"), 0U);
}

TEST(Snowflake, NothingMintedDuringACloseReachesTheNextHolder) {
  const TestRegistry registry(with_layout("time:41,node:1,sequence:20"));
  Id last;
  for (int round = 0; round < 30; ++round) {
    auto generator = Snowflake::open(registry.url(), {.node = 0});
    ASSERT_GT(generator.next(), last);
    std::thread minter([&] {
      while (const auto id = generator.try_next()) last = *id;
    });
    std::this_thread::sleep_for(1ms);
    generator.close();
    minter.join();
    EXPECT_TRUE(fails(generator.try_next(), ErrorCode::closed));
  }
}

TEST(Snowflake, RefusesOptionsThatTheNamespaceContradicts) {
  NamespaceSettings request;
  request.nodes = {8, 15};
  const TestRegistry registry(request);
  const auto open = [&](const Snowflake::Options& options) {
    return Snowflake::try_open(registry.url(), options);
  };
  EXPECT_TRUE(fails(open({.node = 1024}), ErrorCode::invalid_argument, "10 node bits"));
  EXPECT_TRUE(fails(open({.node = 7}), ErrorCode::namespace_mismatch, "8-15"));
  EXPECT_TRUE(fails(open({.max_drift = 2s}), ErrorCode::namespace_mismatch, "drift"));
  EXPECT_TRUE(fails(open({.max_wait = -1ms}), ErrorCode::invalid_argument, "max-wait"));
  EXPECT_TRUE(fails(open({.layout = *Layout::parse("twitter")}), ErrorCode::namespace_mismatch));
  EXPECT_TRUE(fails(open({.namespace_name = "a/b"}), ErrorCode::invalid_argument));
  EXPECT_TRUE(fails(open({.namespace_name = "new"}), ErrorCode::namespace_missing));
}

TEST(Snowflake, WarnsNearTheEndOfTheLifetimeAndStopsAtIt) {
  const TestRegistry registry(with_layout("time:14,node:1,sequence:8" + epoch_ago(14s)));
  std::atomic<bool> warned = false;
  Snowflake::Options options;
  options.on_event = [&](const Event& event) {
    warned = warned || event.kind == EventKind::lifetime_warning;
  };
  auto generator = Snowflake::open(registry.url(), options);
  EXPECT_TRUE(warned);
  EXPECT_GT(generator.stats().lifetime_used, 0.8);
  std::this_thread::sleep_until(generator.layout().end());
  EXPECT_TRUE(fails(generator.try_next(), ErrorCode::exhausted));
  EXPECT_TRUE(fails(Snowflake::try_open(registry.url()), ErrorCode::exhausted, "ended at"));
}

TEST(Snowflake, AThrowingHandlerStopsNothingAndAMovedFromGeneratorRefuses) {
  const TestRegistry registry;
  Snowflake::Options options;
  options.on_event = [](const Event&) { throw std::runtime_error("no"); };
  auto first = Snowflake::open(registry.url(), options);
  auto second = std::move(first);
  EXPECT_TRUE(second.try_next());
  // NOLINTNEXTLINE(bugprone-use-after-move,clang-analyzer-cplusplus.Move)
  EXPECT_TRUE(fails(first.try_next(), ErrorCode::closed));
  second.close();
  EXPECT_EQ(held(registry), 0U);
}

}  // namespace
}  // namespace oncely
