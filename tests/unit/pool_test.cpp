#include <oncely/testing.hpp>

#include <atomic>
#include <latch>
#include <set>
#include <thread>

#include "admin/fleet.hpp"
#include "unit/support.hpp"

namespace oncely {
namespace {

std::uint64_t held(const TestRegistry& registry) {
  return read_fleet(*registry.connect(), 5s)->count(NodeState::held);
}

std::set<std::uint32_t> nodes_of(const Layout& layout, std::span<const Id> ids) {
  std::set<std::uint32_t> nodes;
  for (const Id id : ids) nodes.insert(layout.decompose(id).node());
  return nodes;
}

bool distinct(std::vector<Id> ids) {
  std::sort(ids.begin(), ids.end());
  return rising(ids);
}

/// A pool whose clock stands still, on a layout with four IDs a tick.
class StillPool : public testing::Test {
 protected:
  SnowflakePool open(std::size_t nodes, std::chrono::milliseconds drift) {
    return SnowflakePool::open(registry_.url(), nodes, {.layout = layout_, .max_drift = drift});
  }

  Layout layout_ = Layout::parse("time:41,node:10,sequence:2").value();
  ManualClock clock_;
  MemoryRegistry registry_{clock_};
};

TEST_F(StillPool, OneThreadUsesUpEveryNodesTickBeforeItBorrows) {
  auto pool = open(3, 1ms);
  std::vector<Id> ids(24);
  for (Id& id : ids) id = pool.try_next().value();
  for (std::size_t i = 0; i < ids.size(); ++i) {
    EXPECT_EQ(layout_.decompose(ids[i]).time(), clock_.now() + (i < 12 ? 0ms : 1ms)) << i;
  }
  EXPECT_TRUE(distinct(ids));
  EXPECT_TRUE(fails(pool.try_next(), ErrorCode::clock_drift));
  std::uint64_t refusals = 0;
  for (const Snowflake& one : pool.generators()) refusals += one.stats().refusals.total();
  EXPECT_EQ(refusals, 1U);
}

TEST_F(StillPool, ABatchIsSpreadOverTheNodesAndWaitsOnlyWhenAllAreFull) {
  auto pool = open(3, 0ms);
  const WallTime start = clock_.now();
  std::vector<Id> ids(20);
  const Filled filled = pool.try_fill(ids);
  EXPECT_EQ(filled.count, 12U);
  EXPECT_EQ(filled.error.value().code(), ErrorCode::clock_drift);
  pool.fill(std::span(ids).subspan(12));
  EXPECT_EQ(clock_.now(), start + 1ms);
  EXPECT_TRUE(distinct(ids));
}

TEST_F(StillPool, AThreadThatFitsInOneNodeKeepsToItAndItsIdsRise) {
  auto pool = open(3, 0ms);
  std::vector<Id> ids;
  for (int tick = 0; tick < 20; ++tick, clock_.advance(1ms)) {
    for (int i = 0; i < 4; ++i) ids.push_back(pool.next());
  }
  EXPECT_TRUE(rising(ids));
  EXPECT_EQ(nodes_of(layout_, ids).size(), 1U);
}

TEST_F(StillPool, MoreNodesThanTheLayoutHasAreBlamedOnTheLayout) {
  const auto pool =
      SnowflakePool::try_open(registry_.url(), 33, {.layout = *Layout::parse("js53")});
  EXPECT_TRUE(fails(pool, ErrorCode::invalid_argument, "more node bits"));
}

TEST_F(StillPool, ItRefusesOnlyOnceNoNodeCanMint) {
  auto pool = open(3, 1s);
  for (Snowflake& one : pool.generators()) {
    EXPECT_TRUE(pool.try_next());
    one.close();
  }
  EXPECT_TRUE(fails(pool.try_next(), ErrorCode::closed));

  auto other = open(2, 1s);
  registry_.set_reachable(false);
  clock_.advance(31s);
  EXPECT_TRUE(fails(other.try_next_for(1s), ErrorCode::lease_expired));
  registry_.set_reachable(true);
  clock_.advance(2s);
  EXPECT_TRUE(other.try_next());
}

TEST(Pool, ThreadsGetNodesOfTheirOwnEvenAfterOtherThreadsHaveEnded) {
  const TestRegistry registry(with_layout("time:41,node:2,sequence:20"));
  auto pool = SnowflakePool::open(registry.url(), 3);
  for (const std::size_t count : {1U, 3U, 2U, 3U}) {
    std::vector<Id> ids(count);
    std::latch all_alive(static_cast<std::ptrdiff_t>(count));
    std::vector<std::jthread> threads;
    threads.reserve(count);
    for (Id& id : ids) {
      threads.emplace_back([&] {
        id = pool.next();
        all_alive.arrive_and_wait();
      });
    }
    threads.clear();
    EXPECT_EQ(nodes_of(pool.layout(), ids).size(), count);
  }
}

class BusyPool : public testing::TestWithParam<bool> {};

TEST_P(BusyPool, MoreThreadsThanNodesRepeatNothingAndEachNodeRises) {
  const TestRegistry registry(with_layout("time:41,node:10,sequence:7"));
  auto pool = SnowflakePool::open(registry.url(), 3, {.max_wait = 10s, .cached_clock = GetParam()});
  std::vector<std::vector<Id>> ids(5, std::vector<Id>(30'000));
  std::vector<std::jthread> threads;
  threads.reserve(ids.size());
  for (auto& own : ids) {
    threads.emplace_back([&] {
      pool.fill(std::span(own).first(10'000));
      for (Id& id : std::span(own).subspan(10'000)) id = pool.next();
    });
  }
  threads.clear();
  std::vector<Id> all;
  for (const auto& own : ids) {
    std::map<std::uint32_t, std::vector<Id>> by_node;
    for (const Id id : own) by_node[pool.layout().decompose(id).node()].push_back(id);
    for (const auto& [node, some] : by_node) EXPECT_TRUE(rising(some)) << node;
    all.insert(all.end(), own.begin(), own.end());
  }
  EXPECT_TRUE(distinct(all));
  EXPECT_EQ(nodes_of(pool.layout(), all), (std::set<std::uint32_t>{0, 1, 2}));
}

INSTANTIATE_TEST_SUITE_P(CachedClock, BusyPool, testing::Bool());

TEST(Pool, ItHoldsAllItsNodesOrNone) {
  NamespaceSettings request;
  request.nodes = {4, 7};
  const TestRegistry registry(request);
  const auto open = [&](std::size_t nodes, const SnowflakeOptions& options = {}) {
    return SnowflakePool::try_open(registry.url(), nodes, options);
  };
  EXPECT_TRUE(fails(open(0), ErrorCode::invalid_argument, "from 1 to 1,024"));
  EXPECT_TRUE(fails(open(1025), ErrorCode::invalid_argument, "from 1 to 1,024"));
  EXPECT_TRUE(fails(open(5), ErrorCode::invalid_argument, "owns only the nodes 4-7"));
  EXPECT_TRUE(fails(open(2, {.node = 5}), ErrorCode::invalid_argument, "allow only node 5"));
  auto first = open(2).value();
  EXPECT_TRUE(
      fails(open(3, {.start_timeout = 2s}), ErrorCode::no_free_node, "only 2 of the 3 nodes"));
  EXPECT_EQ(held(registry), 2U);

  auto moved = std::move(first);
  // NOLINTNEXTLINE(bugprone-use-after-move,clang-analyzer-cplusplus.Move)
  EXPECT_TRUE(fails(first.try_next(), ErrorCode::closed) && first.generators().empty());
  EXPECT_TRUE(moved.try_next());
  moved.close();
  EXPECT_TRUE(fails(moved.try_next(), ErrorCode::closed));
  EXPECT_EQ(held(registry), 0U);
}

TEST(Pool, AForkedChildMintsOnTheOneNodeThatIsLeft) {
  NamespaceSettings request;
  request.nodes = {0, 4};
  const TestRegistry registry(request);
  auto pool = SnowflakePool::open(registry.url(), 4);
  static_cast<void>(pool.next());
  std::vector<Id> ids(5000);
  pool.fill(ids);  // This thread is now on another generator than the one that claims first.
  in_child([&] {
    EXPECT_EQ(pool.layout().decompose(pool.next()).node(), 4U);
    return "";
  });
}

TEST(Pool, AForkedChildClaimsAsManyNodesOfItsOwn) {
  const TestRegistry registry(with_layout("time:41,node:10,sequence:2"));
  auto pool = SnowflakePool::open(registry.url(), 2, {.max_drift = 0ms, .cached_clock = true});
  static_cast<void>(pool.next());
  in_child([&] {
    EXPECT_TRUE(fails(pool.try_next(), ErrorCode::not_ready, "forked"));
    std::vector<Id> ids;
    for (int i = 0; i < 40'000 && nodes_of(pool.layout(), ids).size() < 2; ++i) {
      ids.push_back(pool.next());
    }
    EXPECT_EQ(nodes_of(pool.layout(), ids), (std::set<std::uint32_t>{2, 3}));
    pool.close();
    return "";
  });
  EXPECT_LT(pool.layout().decompose(pool.next()).node(), 2U);
  EXPECT_EQ(held(registry), 2U);
}

}  // namespace
}  // namespace oncely
