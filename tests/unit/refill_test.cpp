// The ticket protocol and the word, step by step, against registries that are plain maps.

#include "protocol/refill.hpp"

#include "namespaces/finding.hpp"
#include "os/entropy.hpp"
#include "support.hpp"
#include "tickets/ticket_word.hpp"

namespace oncely {
namespace {

class Refilling : public testing::Test {
 protected:
  static constexpr const char* key = "counter-c";

  void SetUp() override { start({1}, 1); }

  /// A registry for each offset.
  void start(const std::vector<std::uint64_t>& offsets, std::uint64_t stride) {
    Refill::Config config{{}, "c", 100, 10'000, 0, os::random_token};
    stores.clear();
    for (const std::uint64_t offset : offsets) {
      config.locations.push_back({"store" + std::to_string(stores.size()), "default"});
      stores.push_back(fresh_store(stride, offset));
    }
    down.assign(offsets.size(), false);
    machine.emplace(config);
  }

  static Snapshot fresh_store(std::uint64_t stride, std::uint64_t offset) {
    Namespace space = new_namespace({});
    space.has_floor = true;
    return {{{"namespace", encode(space)},
             {key, encode(Counter{space.identity, 0, 1, stride, offset})},
             {"floor", encode(Floor{space.identity, {.primary = "1"}})}},
            {WallTime(1h), {.primary = "1"}}};
  }

  /// Lets `pause` pass, wants a block, and answers until the machine rests.
  std::optional<Block> fetch(std::chrono::milliseconds pause = 1h) {
    now.boot += pause;
    last = machine->step(Refill::Demand{1, issued}, now);
    while (std::holds_alternative<Read>(last.next) || std::holds_alternative<Write>(last.next)) {
      last = machine->step(answer(stores[last.registry]), now);
    }
    return last.block;
  }

  Refill::Input answer(Snapshot& store) {
    const Error timeout(ErrorCode::registry_unavailable, "timed out");
    const auto* write = std::get_if<Write>(&last.next);
    if (write == nullptr) {
      if (down[last.registry]) return Result<Snapshot>(timeout);
      return Result<Snapshot>(std::exchange(stale_read, {}).value_or(store));
    }
    if (before_write) std::exchange(before_write, {})();
    const bool applied = store.find(write->key) == write->expected;
    if (applied) store.rows[write->key] = write->desired;
    if (std::exchange(lose_answer, false)) return Result<Written>(timeout);
    return Result<Written>(Written{applied, store.store});
  }

  void promote(const Snapshot& standby) {
    stores[0].rows = standby.rows;
    stores[0].store.incarnation.primary += "+";
  }

  /// 100 tickets a second, from now.
  void add_ceiling() {
    Counter counter = stored();
    counter.ceiling = {100, 0, *stores[0].store.clock};
    stores[0].rows[key] = encode(counter);
  }

  [[nodiscard]] Counter stored() const {
    return decode_counter(*stores[0].find(key), "c", {}).value();
  }
  [[nodiscard]] ErrorCode trouble() const { return machine->status().trouble.value().code(); }

  std::optional<Refill> machine;
  Refill::Actions last;
  std::vector<Snapshot> stores;
  std::vector<bool> down;
  std::optional<Snapshot> stale_read;
  std::function<void()> before_write;
  bool lose_answer = false;
  std::uint64_t issued = 0;
  Now now{};
};

TEST_F(Refilling, ABlockOfUnknownOutcomeIsThrownAway) {
  lose_answer = true;
  EXPECT_FALSE(fetch());
  EXPECT_EQ(stored().mark, 100);
  EXPECT_EQ(fetch().value().first, 101);
  EXPECT_FALSE(machine->status().trouble);
}

TEST_F(Refilling, AStaleReadGrantsNothingAndIsNotTakenForARollback) {
  const Snapshot before = stores[0];
  ASSERT_TRUE(fetch());
  stale_read = before;
  EXPECT_FALSE(fetch());
  EXPECT_FALSE(machine->status().trouble);
  EXPECT_EQ(fetch().value().first, 101);
}

TEST_F(Refilling, ACounterThatWentBackIsFrozenAtOurMarkUntilItIsRaised) {
  const Snapshot backup = stores[0];
  ASSERT_TRUE(fetch());
  stores[0] = backup;
  for (int i = 0; i < 2; ++i) {
    EXPECT_FALSE(fetch());
    EXPECT_EQ(trouble(), ErrorCode::registry_rolled_back);
  }
  Counter counter = stored();
  EXPECT_TRUE(counter.frozen);
  EXPECT_EQ(counter.mark, 100);
  counter.frozen = false;
  counter.mark = 5000;
  stores[0].rows[key] = encode(counter);
  EXPECT_EQ(fetch().value().first, 5001);
}

TEST_F(Refilling, AVanishedCorruptNewerOrForeignRecordIsNeverTakenForZero) {
  ASSERT_TRUE(fetch());
  const auto refusal = [this] { return fetch() ? ErrorCode() : trouble(); };
  stores[0].rows.erase(key);
  EXPECT_EQ(refusal(), ErrorCode::registry_rolled_back);
  stores[0].rows[key] = R"({"format":1})";
  EXPECT_EQ(refusal(), ErrorCode::registry_corrupt);
  stores[0].rows[key] = R"({"format":3})";
  EXPECT_EQ(refusal(), ErrorCode::format_too_new);
  stores[0].rows[key] = encode(Counter{"another identity", 500});
  EXPECT_EQ(refusal(), ErrorCode::registry_corrupt);
  stores[0] = fresh_store(1, 1);
  EXPECT_EQ(refusal(), ErrorCode::namespace_mismatch);
  EXPECT_EQ(machine->status().writes, 1);
}

TEST_F(Refilling, APromotionFreezesACounterThoughItsMarkLooksRight) {
  ASSERT_TRUE(fetch());
  promote(stores[0]);
  EXPECT_FALSE(fetch());
  EXPECT_EQ(trouble(), ErrorCode::counter_frozen);
  stores[0].rows[thawed_key("c")] = encode_thawed(*decode_floor(*stores[0].find("floor"), {}));
  EXPECT_TRUE(fetch());
  promote(stores[0]);
  EXPECT_FALSE(fetch());
}

TEST_F(Refilling, AWriteThatLandsInAnotherIncarnationGivesNoBlock) {
  before_write = [this] { promote(stores[0]); };
  EXPECT_FALSE(fetch());
  EXPECT_EQ(stored().mark, 100);
}

TEST_F(Refilling, BlocksStayUnderTheCeilingAndJumpToItAfterALoss) {
  add_ceiling();
  WallTime& clock = *stores[0].store.clock;
  const Snapshot standby = stores[0];
  EXPECT_FALSE(fetch());
  EXPECT_EQ(trouble(), ErrorCode::not_ready);
  clock += 3s;
  while (fetch()) {
  }
  EXPECT_GE(stored().mark, 290);
  EXPECT_LE(stored().mark, 300);

  promote(standby);
  EXPECT_FALSE(fetch());
  EXPECT_EQ(trouble(), ErrorCode::not_ready);
  clock += 11s;
  EXPECT_EQ(fetch().value().first, 1301);
}

TEST(Ceiling, RisesInStridesAndStopsAtTheEndOfInt64) {
  Counter counter{"", 0, 1, 4, 3};
  counter.ceiling = {1000, 50, WallTime(10s)};
  EXPECT_EQ(counter.ceiling_at(WallTime(0s)), 50);
  EXPECT_EQ(counter.ceiling_at(WallTime(11'500ms)), 50 + 1500 * 4);
  EXPECT_EQ(counter.room_under(11), 3);
  counter.stride = Counter::largest_stride;
  counter.ceiling->rate = Ceiling::largest_rate;
  EXPECT_EQ(counter.ceiling_at(WallTime(24h)), Counter::largest_ticket);
}

TEST_F(Refilling, TheBlockFollowsDemandBetweenItsBounds) {
  std::vector<std::uint64_t> sizes;
  for (const auto pause : {0ms, 1ms, 1ms, 1ms, 1ms, 1ms, 50'000ms, 3'600'000ms}) {
    sizes.push_back(fetch(pause).value().count);
    issued += sizes.back();
  }
  EXPECT_EQ(sizes, (std::vector<std::uint64_t>{100, 400, 1600, 6400, 10'000, 10'000, 2000, 100}));
}

TEST_F(Refilling, ItMovesToTheNextRegistryAndBack) {
  start({1, 2}, 2);
  EXPECT_EQ(fetch().value().first, 1);
  down = {true, false};
  EXPECT_EQ(fetch().value().first, 2);
  down = {true, true};
  EXPECT_FALSE(fetch());
  EXPECT_EQ(trouble(), ErrorCode::registry_unavailable);
  down = {false, true};
  EXPECT_EQ(fetch().value().first, 201);
}

TEST_F(Refilling, ARegistryThatWasDownAtTheStartIsCheckedOnFirstContact) {
  start({1, 1}, 2);
  down = {false, true};
  ASSERT_TRUE(fetch());
  down = {true, false};
  EXPECT_FALSE(fetch());
  EXPECT_EQ(trouble(), ErrorCode::counter_mismatch);
  EXPECT_TRUE(std::holds_alternative<Stop>(last.next));
}

TEST(TicketWord, AThreadPausedAcrossAChangeOfBlockTakesNothingTwice) {
  TicketWord word;
  TicketStock stock(word);
  stock.add({11, 2, 2});
  ASSERT_TRUE(stock.advance());
  const TicketWord::View paused = word.look();
  EXPECT_EQ(stock.take(5).first, 11);
  EXPECT_FALSE(stock.wants_block());
  EXPECT_EQ(stock.take(5).first, 13);
  EXPECT_EQ(stock.take(5).count, 0);
  stock.add({2, 2, 4});
  ASSERT_TRUE(stock.advance());
  EXPECT_FALSE(word.commit(paused, TicketWord::plan(paused, 1)));
  EXPECT_EQ(word.take(1).first, 2);
  EXPECT_EQ(stock.in_hand(), 3);
}

}  // namespace
}  // namespace oncely
