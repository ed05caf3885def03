#include <sys/wait.h>
#include <unistd.h>

#include <set>
#include <thread>

#include "admin/counters.hpp"
#include "admin/fleet.hpp"
#include "unit/support.hpp"

namespace oncely {
namespace {

std::string node_of_next(Snowflake& generator) {
  return std::to_string(generator.layout().decompose(generator.next()).node());
}

TEST(Fork, ChildAndGrandchildRefuseUntilTheyHaveANodeOfTheirOwn) {
  const TestRegistry registry;
  auto generator = Snowflake::open(registry.url());
  EXPECT_EQ(node_of_next(generator), "0");
  const std::string nodes = in_child([&] {
    EXPECT_TRUE(fails(generator.try_next(), ErrorCode::not_ready, "forked"));
    const std::string own = node_of_next(generator);
    EXPECT_TRUE(generator.try_next());
    return own + in_child([&] { return node_of_next(generator); });
  });
  EXPECT_EQ(nodes, "12");
  EXPECT_EQ(node_of_next(generator), "0");
}

TEST(Fork, AChildGoesOnAboveItsParentsLastId) {
  const TestRegistry registry(with_layout("time:41,node:10,sequence:1"));
  auto generator = Snowflake::open(registry.url());
  std::vector<Id> ids(1500);  // most of a second ahead of the clock
  generator.fill(ids);
  in_child([&] {
    in_child([&] {
      EXPECT_GT(generator.next(), ids.back());
      return "";
    });
    EXPECT_GT(generator.next(), ids.back());
    return "";
  });
}

TEST(Fork, AChildInAnotherFolderFindsARelativeRegistry) {
  const TestRegistry registry;
  in_child([&] {
    const std::filesystem::path file = registry.url().substr(std::string_view("sqlite:").size());
    std::filesystem::current_path(file.parent_path());
    init_counter(*registry.connect(), "c", {}, 5s).value();
    auto generator = Snowflake::open("sqlite:ids.db");
    auto tickets = Tickets::open("sqlite:ids.db", "c");
    std::filesystem::current_path("/");
    return in_child([&] {
      EXPECT_EQ(node_of_next(generator), "1");
      EXPECT_GT(tickets.next().to_int64(), 1000);
      return "";
    });
  });
}

TEST(Fork, AChildThatClosesLeavesItsParentsLeaseAlone) {
  const TestRegistry registry;
  auto generator = Snowflake::open(registry.url());
  in_child([&] {
    const Snowflake doomed = std::move(generator);
    return "";
  });
  EXPECT_TRUE(read_fleet(*registry.connect(), 5s)->slots.at(0).held());
}

TEST(Fork, TheThreadsOfAChildShareOneNewNode) {
  const TestRegistry registry;
  auto generator = Snowflake::open(registry.url());
  in_child([&] {
    std::vector<std::jthread> threads;
    threads.reserve(8);
    for (int i = 0; i < 8; ++i)
      threads.emplace_back([&] { EXPECT_EQ(node_of_next(generator), "1"); });
    return "";
  });
}

/// Runs `check` in a child whose fork has skipped the handlers.
bool holds_in_bare_child(const std::function<bool()>& check) {
  const pid_t child = _Fork();
  if (child == 0) _exit(check() ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

TEST(Fork, AForkThatSkipsTheHandlersStillGetsNoId) {
  const TestRegistry registry;
  auto generator = Snowflake::open(registry.url());
  EXPECT_TRUE(holds_in_bare_child([&] { return !generator.try_next(); }));
}

TEST(Fork, AForkThatSkipsTheHandlersStillGetsNoTicket) {
  const TestRegistry registry;
  init_counter(*registry.connect(), "c", {}, 5s).value();
  auto tickets = Tickets::open(registry.url(), "c");
  EXPECT_EQ(tickets.next().to_int64(), 1);
  EXPECT_TRUE(holds_in_bare_child([&] { return !tickets.try_next(); }));
}

TEST(Fork, AForkThatSkipsTheHandlersReportsNothingOfItsParent) {
  const TestRegistry registry;
  init_counter(*registry.connect(), "c", {}, 5s).value();
  const auto generator = Snowflake::open(registry.url());
  const auto tickets = Tickets::open(registry.url(), "c");
  EXPECT_TRUE(generator.stats().ready && tickets.stats().ready);
  EXPECT_TRUE(holds_in_bare_child([&] { return !generator.stats().ready; }));
  EXPECT_TRUE(holds_in_bare_child([&] { return !tickets.stats().ready; }));
}

TEST(Fork, AForkDuringASqliteCallLeavesTheChildAbleToClaim) {
  const TestRegistry registry;
  auto generator = Snowflake::open(registry.url());
  const std::jthread writer([&](const std::stop_token& stop) {
    const auto connection = registry.connect("busy");
    for (int i = 0; !stop.stop_requested(); ++i) {
      EXPECT_TRUE(connection->cas({std::to_string(i), {}, "value"}, Deadline(20s)));
      std::this_thread::sleep_for(300us);
    }
  });
  std::set<std::string> nodes;
  for (int i = 0; i < 20; ++i) nodes.insert(in_child([&] { return node_of_next(generator); }));
  EXPECT_EQ(nodes.size(), 20U);
}

}  // namespace
}  // namespace oncely
