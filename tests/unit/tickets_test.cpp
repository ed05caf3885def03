#include <algorithm>
#include <latch>
#include <sstream>
#include <thread>
#include <unordered_set>

#include "admin/counters.hpp"
#include "support.hpp"

namespace oncely {
namespace {

/// A registry with the counter "orders".
struct Counted : TestRegistry {
  explicit Counted(const CounterSettings& request = {}) {
    init_counter(*connect(), "orders", request, 30s).value();
  }

  [[nodiscard]] Tickets open(std::uint64_t block = 1000) const {
    return Tickets::open(url(), "orders", patient(block));
  }

  static Tickets::Options patient(std::uint64_t block) {
    return {.block = block, .max_wait = 60s, .registry_timeout = 60s};
  }
};

std::vector<Ticket> drawn_by_threads(Tickets& tickets, std::size_t threads, std::size_t each) {
  std::vector<Ticket> all(threads * each);
  std::latch together(static_cast<std::ptrdiff_t>(threads));
  std::vector<std::jthread> pool;
  pool.reserve(threads);
  for (std::size_t i = 0; i < threads; ++i) {
    pool.emplace_back([&, mine = std::span(all).subspan(i * each, each)] {
      together.arrive_and_wait();
      for (Ticket& ticket : mine) ticket = tickets.next();
      EXPECT_TRUE(std::is_sorted(mine.begin(), mine.end()));
    });
  }
  pool.clear();
  std::sort(all.begin(), all.end());
  return all;
}

bool counts_from_one(const std::vector<Ticket>& tickets) {
  std::uint64_t expected = 0;
  return std::all_of(tickets.begin(), tickets.end(),
                     [&](Ticket ticket) { return ticket.value() == ++expected; });
}

TEST(Ticket, IsAValueThatFitsAnInt64) {
  static_assert(std::is_trivially_copyable_v<Ticket> && !std::is_convertible_v<Ticket, Id>);
  EXPECT_EQ(Ticket::parse("9223372036854775807")->to_int64(), INT64_MAX);
  EXPECT_TRUE(fails(Ticket::parse("9223372036854775808"), ErrorCode::invalid_id));
  EXPECT_TRUE(fails(Ticket::parse("1.7E+17"), ErrorCode::invalid_id, "digits were lost"));
  std::stringstream text;
  Ticket read;
  text << Ticket(42);
  text >> read;
  EXPECT_EQ((std::unordered_set{read, Ticket(42)}).size(), 1);
}

TEST(Tickets, OneGeneratorCountsWithoutGapsAcrossBlocks) {
  const Counted registry;
  Tickets tickets = registry.open(7);
  std::vector<Ticket> all(5000);
  for (Ticket& ticket : std::span(all).first(100)) ticket = tickets.next();
  tickets.fill(std::span(all).subspan(100));
  EXPECT_TRUE(counts_from_one(all));
  EXPECT_EQ(tickets.stats().issued, 5000);
}

TEST(Tickets, AThousandThreadsShareRefillsAndTheBlockGrows) {
  const Counted registry;
  Tickets tickets = registry.open(100);
  EXPECT_TRUE(counts_from_one(drawn_by_threads(tickets, 1000, 100)));
  const Tickets::Stats stats = tickets.stats();
  EXPECT_LT(stats.registry_writes, 30);
  EXPECT_GT(stats.block_size, 100);
  EXPECT_EQ(stats.refusals, 0);
}

TEST(Tickets, TheNextBlockArrivesBeforeThisOneEndsAndTakingAllocatesNothing) {
  const Counted registry;
  Tickets tickets = registry.open();
  for (int i = 0; i < 501; ++i) ASSERT_TRUE(tickets.try_next());
  for (int i = 0; i < 6000 && tickets.stats().blocks < 2; ++i) std::this_thread::sleep_for(10ms);
  const std::size_t before = allocations();
  for (std::uint64_t expected = 502; expected <= 2000; ++expected) {
    ASSERT_EQ(tickets.next().value(), expected);
  }
  EXPECT_EQ(allocations(), before);
  EXPECT_EQ(tickets.stats().waits, 0);
}

TEST(Tickets, ABlockOfOneIsAnAutoIncrementAcrossGenerators) {
  const Counted registry;
  Tickets one = registry.open(1);
  Tickets other = registry.open(1);
  for (std::uint64_t i = 1; i <= 10; ++i) EXPECT_EQ((i % 3 == 0 ? one : other).next().value(), i);
  EXPECT_TRUE(fails(one.try_next(), ErrorCode::not_ready, "block of 1"));
  const std::vector<Ticket> all = drawn_by_threads(one, 20, 5);
  EXPECT_EQ(all.front().value(), 11);
  EXPECT_EQ(all.back().value(), 110);
  EXPECT_EQ(other.next().value(), 111);
}

TEST(Tickets, AChildAndAGrandchildNeverUseTheirParentsBlock) {
  const Counted registry;
  Tickets tickets = registry.open();
  EXPECT_EQ(tickets.next().value(), 1);
  const auto first_in_child = [&] {
    const bool refused = fails(tickets.try_next(), ErrorCode::not_ready, "forked");
    return refused ? tickets.next().to_string() : "it did not refuse";
  };
  EXPECT_EQ(in_child([&] {
              const std::string own = first_in_child();
              return own + ' ' + in_child(first_in_child);
            }),
            "1001 2001");
  EXPECT_EQ(tickets.next().value(), 2);
}

TEST(Tickets, TheEndOfInt64IsAnErrorAfterTheLastTicket) {
  const Counted registry({.start = INT64_MAX - 4, .stride = 2, .offset = 1});
  Tickets tickets = registry.open();
  std::vector<Ticket> all(5);
  EXPECT_EQ(tickets.try_fill(all).count, 3);
  EXPECT_EQ(all[2].to_int64(), INT64_MAX);
  EXPECT_THROW(static_cast<void>(tickets.next()), Error);
  EXPECT_TRUE(fails(tickets.try_next(), ErrorCode::exhausted, "end of int64"));
}

TEST(Tickets, OpeningRefusesWhatMakesNoSense) {
  const Counted registry;
  const std::string url = registry.url();
  EXPECT_TRUE(fails(Tickets::try_open(url, "other"), ErrorCode::counter_missing, "counter init"));
  EXPECT_TRUE(fails(Tickets::try_open(url, "a/b"), ErrorCode::invalid_argument, "counter name"));
  EXPECT_TRUE(fails(Tickets::try_open(url, "orders", {.block = 0}), ErrorCode::invalid_argument));
  EXPECT_TRUE(fails(Tickets::try_open({url, url}, "orders"), ErrorCode::counter_mismatch));
  EXPECT_TRUE(fails(Tickets::try_open({"x", "y"}, "orders"), ErrorCode::invalid_argument, "URL"));
  EXPECT_TRUE(fails(Tickets::try_open(std::vector<std::string>(), "orders"),
                    ErrorCode::invalid_argument, "1 to 8"));
}

TEST(Tickets, AClosedOrMovedFromGeneratorRefuses) {
  const Counted registry;
  auto tickets = std::make_unique<Tickets>(registry.open());
  Tickets moved = std::move(*tickets);
  EXPECT_TRUE(fails(tickets->try_next(), ErrorCode::closed, "moved"));
  EXPECT_TRUE(moved.try_next());
  moved.close();
  EXPECT_TRUE(fails(moved.try_next(), ErrorCode::closed));
  EXPECT_THROW(static_cast<void>(moved.next()), Error);
  EXPECT_FALSE(moved.stats().ready);
}

}  // namespace
}  // namespace oncely
