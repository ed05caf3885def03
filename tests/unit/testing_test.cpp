// The registry in memory and the manual clock, as a user's own tests would use them.

#include <oncely/admin.hpp>
#include <oncely/registry.hpp>
#include <oncely/testing.hpp>

#include <set>
#include <thread>

#include "unit/support.hpp"

namespace oncely {
namespace {

constexpr WallTime new_year = std::chrono::sys_days(std::chrono::year(2026) / 1 / 1);

class Manual : public testing::Test {
 protected:
  Snowflake open(SnowflakeOptions options = {}) {
    return Snowflake::open(registry_.url(), std::move(options));
  }

  ManualClock clock_;
  MemoryRegistry registry_{clock_};
  Admin admin_{registry_.url()};
};

TEST(MemoryRegistry, KeepsTheContractWithEitherClock) {
  EXPECT_EQ(check_registry(MemoryRegistry().url()), std::vector<std::string>());
  EXPECT_EQ(check_registry(MemoryRegistry(ManualClock()).url()), std::vector<std::string>());
}

TEST(MemoryRegistry, GoesByTheRealClockUnlessGivenAnother) {
  const MemoryRegistry registry;
  auto ids = Snowflake::open(registry.url());
  EXPECT_LT(std::chrono::abs(Layout().decompose(ids.next()).time() - os::wall_now()), 1min);
}

TEST(MemoryRegistry, EachIsSeparateAndItsUrlEndsWithIt) {
  const MemoryRegistry kept;
  auto gone = std::make_unique<MemoryRegistry>();
  const std::string url = gone->url();
  auto ids = Snowflake::open(url);
  EXPECT_EQ(Snowflake::open(kept.url()).stats().node, ids.stats().node);
  gone.reset();
  EXPECT_TRUE(fails(Snowflake::try_open(url), ErrorCode::invalid_argument, "while that lives"));
  EXPECT_TRUE(ids.try_next());
}

TEST(MemoryRegistry, AForkedChildIsRefused) {
  const MemoryRegistry registry{ManualClock()};
  auto ids = Snowflake::open(registry.url());
  in_child([&] {
    EXPECT_TRUE(fails(ids.try_next_for(1s), ErrorCode::invalid_argument, "forked child"));
    return "";
  });
}

TEST_F(Manual, IdsAreTheSameInEveryRun) {
  auto first = open();
  auto second = open();
  EXPECT_EQ(first.next(), Layout().compose(new_year, 0, 0));
  EXPECT_EQ(first.next(), Layout().compose(new_year, 0, 1));
  clock_.advance(5ms);
  EXPECT_EQ(second.try_next().value(), Layout().compose(new_year + 5ms, 1, 0));
  EXPECT_EQ(clock_.now(), new_year + 5ms);
}

TEST_F(Manual, ALeaseIsRenewedByTheTimeAdvanceReturns) {
  auto ids = open();
  for (const std::chrono::milliseconds span : {12s, 12s, 3600s, 400 * 86'400s}) {
    const std::uint64_t renewals = ids.stats().renewals;
    clock_.advance(span);
    EXPECT_GT(ids.stats().renewals, renewals);
    EXPECT_EQ(ids.stats().lease_left, 27s);
    EXPECT_EQ(ids.try_next().value(), Layout().compose(clock_.now(), 0, 0));
  }
}

TEST_F(Manual, AnOutageStopsMintingExactlyWhenTheLeaseRunsOut) {
  std::vector<EventKind> events;
  auto ids = open({.on_event = [&](const Event& event) { events.push_back(event.kind); }});
  registry_.set_reachable(false);
  clock_.advance(27s - 1ms);
  EXPECT_TRUE(ids.try_next());
  clock_.advance(1ms);
  EXPECT_TRUE(fails(ids.try_next(), ErrorCode::lease_expired, "unreachable"));
  EXPECT_EQ(events.back(), EventKind::minting_stopped);
  registry_.set_reachable(true);
  clock_.advance(2s);
  EXPECT_TRUE(ids.try_next());
  EXPECT_EQ(events.back(), EventKind::minting_resumed);
}

TEST_F(Manual, AWaitMovesTheClockAndOnlyIfItWouldSucceed) {
  auto ids = open();
  const Id before = ids.next();
  clock_.set(new_year - 1h);
  EXPECT_THROW(static_cast<void>(ids.next()), ClockDriftError);
  const auto refused = ids.try_next_for(59min);
  EXPECT_TRUE(fails(refused, ErrorCode::clock_drift, "stepped back"));
  EXPECT_EQ(refused.error().retry_after(), 1h - 1s);
  EXPECT_EQ(clock_.now(), new_year - 1h);
  clock_.set(new_year - 3s);
  EXPECT_GT(ids.try_next_for(2s).value(), before);
  EXPECT_EQ(clock_.now(), new_year - 1s);
}

TEST_F(Manual, ABatchBeyondTheBitBudgetMovesTheClock) {
  auto ids =
      open({.layout = Layout::parse("time:41,node:10,sequence:2").value(), .max_drift = 0ms});
  std::vector<Id> batch(400);
  ids.fill(batch);
  EXPECT_TRUE(rising(batch));
  EXPECT_EQ(clock_.now(), new_year + 99ms);
}

TEST_F(Manual, OpeningWaitsOnTheManualClock) {
  auto holder = open({.node = 3});
  EXPECT_TRUE(fails(Snowflake::try_open(registry_.url(), {.node = 3}), ErrorCode::no_free_node));
  EXPECT_EQ(clock_.now(), new_year + 45s);
  const Id last = holder.next();
  holder.close();
  EXPECT_GT(open({.node = 3}).next(), last);
  registry_.set_reachable(false);
  EXPECT_TRUE(fails(Snowflake::try_open(registry_.url()), ErrorCode::registry_unavailable));
  EXPECT_GT(clock_.now(), new_year + 49s);
}

TEST_F(Manual, TicketsWaitOnTheManualClock) {
  admin_.create_counter("orders", {.start = 100});
  auto tickets = Tickets::open(registry_.url(), "orders", {.block = 1});
  EXPECT_EQ(tickets.try_next_for(1h).value(), Ticket(100));
  EXPECT_EQ(clock_.now(), new_year);
  registry_.set_reachable(false);
  EXPECT_TRUE(fails(tickets.try_next_for(20s), ErrorCode::registry_unavailable));
  EXPECT_EQ(clock_.now(), new_year + 20s);
  registry_.set_reachable(true);
  clock_.advance(2s);
  EXPECT_EQ(tickets.next(), Ticket(101));
}

TEST_F(Manual, TheNextBlockIsInHandOnceHalfOfOneIsUsed) {
  admin_.create_counter("orders");
  for (int run = 0; run < 200; ++run) {
    auto tickets = Tickets::open(registry_.url(), "orders", {.block = 4, .max_block = 4});
    for (int i = 0; i < 3; ++i) static_cast<void>(tickets.next());
    ASSERT_EQ(tickets.stats().in_hand, 5U);
  }
}

TEST_F(Manual, ThreadsMintWhileAnotherMovesTheClock) {
  auto ids = open();
  std::vector<std::vector<Id>> batches(3, std::vector<Id>(5000));
  {
    std::vector<std::jthread> threads;
    threads.reserve(batches.size());
    for (std::vector<Id>& batch : batches) {
      threads.emplace_back([&] { std::ranges::generate(batch, [&] { return ids.next(); }); });
    }
    for (int i = 0; i < 200; ++i) clock_.advance(5s);
  }
  std::set<Id> all;
  for (const std::vector<Id>& batch : batches) all.insert(batch.begin(), batch.end());
  EXPECT_EQ(all.size(), 15'000U);
}

TEST_F(Manual, ImpossibleTimesAreRefused) {
  EXPECT_THROW(clock_.advance(-1ms), InputError);
  EXPECT_THROW(clock_.advance(std::chrono::milliseconds::max()), InputError);
  EXPECT_THROW(clock_.set(WallTime::max()), InputError);
  EXPECT_THROW(ManualClock{WallTime::min()}, InputError);
  EXPECT_EQ(clock_.now(), new_year);
}

TEST_F(Manual, StatusTellsHoldersAndCounters) {
  ASSERT_TRUE(admin_.create_namespace({.lease = 10s, .nodes = NodeRange{8, 11}}));
  admin_.create_counter("orders", {.start = 50, .stride = 10, .offset = 3, .max_rate = 1000});
  auto ids = open({.label = "api"});
  FleetStatus status = admin_.status();
  EXPECT_EQ(status.nodes, (NodeRange{8, 11}));
  EXPECT_EQ(status.free_nodes, 3U);
  ASSERT_EQ(status.taken_nodes.size(), 1U);
  const NodeStatus node = status.taken_nodes.front();
  EXPECT_EQ(std::tuple(node.node, node.held, node.frees_in, node.pid, node.label),
            std::tuple(8U, true, 11s, getpid(), "api"));
  ASSERT_EQ(status.counters.size(), 1U);
  const CounterStatus counter = status.counters.front();
  EXPECT_EQ(std::tuple(counter.name, counter.next, counter.stride, counter.max_rate),
            std::tuple("orders", 53U, 10U, 1000U));
  EXPECT_NE(status.json.find(R"("held":1,"quarantined":0,"free":3)"), std::string::npos);

  registry_.set_reachable(false);
  clock_.advance(10s);
  registry_.set_reachable(true);
  EXPECT_FALSE(admin_.status().taken_nodes.at(0).held);
}

TEST_F(Manual, RecoverQuarantinesNodesAndFreezesACounterUntilItIsRaised) {
  admin_.create_namespace({.nodes = NodeRange{0, 1}});
  admin_.create_counter("orders");
  admin_.recover();
  EXPECT_EQ(admin_.status().free_nodes, 0U);
  EXPECT_TRUE(fails(Tickets::try_open(registry_.url(), "orders"), ErrorCode::counter_frozen));
  EXPECT_TRUE(fails(admin_.try_raise_counter("orders", UINT64_MAX), ErrorCode::invalid_argument));
  admin_.raise_counter("orders", 1000);
  EXPECT_EQ(Tickets::open(registry_.url(), "orders").next(), Ticket(1001));
  EXPECT_GE(Layout().decompose(open().next()).time(), new_year + 61s);
}

TEST_F(Manual, ABackfillMeetsNeitherAGeneratorNorAnotherBackfill) {
  auto live = open();
  const Id minted = live.next();
  clock_.advance(1s);
  const std::vector<WallTime> times{new_year, new_year - 24h, new_year};
  std::set<Id> all{minted};
  for (int run = 0; run < 2; ++run) {
    const std::vector<Id> ids = admin_.backfill(times);
    ASSERT_EQ(ids.size(), times.size());
    for (std::size_t row = 0; row < ids.size(); ++row)
      EXPECT_EQ(Layout().decompose(ids[row]).time(), times[row]);
    all.insert(ids.begin(), ids.end());
  }
  all.insert(open().next());
  EXPECT_EQ(all.size(), 8);
}

TEST_F(Manual, ABackfillNamesTheTimeThatItRefuses) {
  for (const WallTime wrong : {Layout().epoch() - 1ms, new_year + 1ms, WallTime::min()}) {
    const auto refused = admin_.try_backfill(std::vector{new_year - 1h, wrong});
    ASSERT_FALSE(refused);
    EXPECT_EQ(refused.error().code(), ErrorCode::invalid_argument);
    EXPECT_TRUE(refused.error().message().starts_with("times[1]: "));
  }
}

TEST(Admin, CreatesOnceAndNeverChanges) {
  const TestRegistry registry;
  const Admin admin(registry.url(), {.namespace_name = "orders"});
  EXPECT_TRUE(fails(admin.try_status(), ErrorCode::namespace_missing));
  EXPECT_TRUE(fails(admin.try_create_counter("c"), ErrorCode::namespace_missing));
  const Layout twitter = Layout::parse("twitter").value();
  EXPECT_TRUE(admin.create_namespace({.layout = twitter, .datacenter = 2}));
  EXPECT_FALSE(admin.create_namespace({.layout = twitter}));
  EXPECT_TRUE(fails(admin.try_create_namespace({.lease = 5s}), ErrorCode::namespace_mismatch));
  EXPECT_EQ(Snowflake::open(registry.url(), {.namespace_name = "orders"}).stats().node, 64U);
  EXPECT_TRUE(admin.create_counter("c", {.start = 7}));
  EXPECT_FALSE(admin.create_counter("c"));
  EXPECT_TRUE(fails(admin.try_create_counter("c", {.start = 8}), ErrorCode::counter_mismatch));
}

TEST(Admin, SettingsThatMakeNoSenseWriteNothing) {
  const MemoryRegistry registry;
  const Admin admin(registry.url());
  for (const NamespaceSettings& settings : std::vector<NamespaceSettings>{
           {.layout = Layout::parse("mastodon").value()},
           {.lease = -1s},
           {.lease = std::chrono::milliseconds::max()},
           {.max_drift = -1ms},
           {.nodes = NodeRange{5, 4}},
           {.nodes = NodeRange{0, 1024}},
           {.nodes = NodeRange{0, 1}, .datacenter = 0, .datacenter_bits = 2},
           {.datacenter = 4, .datacenter_bits = 2},
           {.datacenter = 0, .datacenter_bits = -1},
           {.datacenter_bits = 2},
           {.not_before = WallTime::min()},
           {.not_before = WallTime::max(), .force = true},
           {.not_before = WallTime(), .after_id = Id(1)}}) {
    EXPECT_TRUE(fails(admin.try_create_namespace(settings), ErrorCode::invalid_argument));
  }
  EXPECT_TRUE(fails(admin.try_status(), ErrorCode::namespace_missing));
  for (const CounterSettings& settings : std::vector<CounterSettings>{
           {.start = 0}, {.stride = 0}, {.stride = 2}, {.offset = 0}, {.max_rate = UINT64_MAX}}) {
    EXPECT_TRUE(fails(admin.try_create_counter("c", settings), ErrorCode::invalid_argument));
  }
  EXPECT_TRUE(fails(Admin(registry.url(), {.registry_timeout = 0ms}).try_status(),
                    ErrorCode::invalid_argument, "registry-timeout"));
}

}  // namespace
}  // namespace oncely
