#include "snowflake/word.hpp"

#include <array>
#include <atomic>
#include <thread>

#include "unit/properties.hpp"
#include "unit/support.hpp"

namespace oncely {
namespace {

using Refusal = Word::Refusal;
constexpr BootTime never = BootTime::max();

/// A word on a layout with four IDs a tick, which may drift two ticks.
class WordTest : public testing::Test {
 protected:
  [[nodiscard]] Word::Plan plan(std::uint64_t clock, const Word::View& view,
                                std::uint64_t want = 1) const {
    return Word::plan(format_, view, {start_of(layout_, Tick{clock}), BootTime(1s)}, want);
  }
  Refusal refusal(std::uint64_t clock) { return plan(clock, word_.look()).refusal; }

  /// "node/tick/sequence"
  std::string mint(std::uint64_t clock) {
    const Word::View view = word_.look();
    const Run run = plan(clock, view).run;
    if (run.count == 0 || !word_.commit(view, run)) return "refused";
    const Parts parts = layout_.decompose(format_.id(run.first));
    return std::to_string(parts.node()) + '/' +
           std::to_string(tick_at(layout_, parts.time()).count) + '/' +
           std::to_string(parts.sequence());
  }

  using Run = oncely::Run;  // testing::Test has a member of that name
  Layout layout_ = Layout::parse("time:8,sequence:2,node:4").value();
  WordFormat format_{layout_};
  Word word_;
};

TEST_F(WordTest, ZerosAreClosed) { EXPECT_EQ(refusal(5), Refusal::closed); }

TEST_F(WordTest, AFullSequenceBorrowsTheNextTickUpToTheDriftLimit) {
  word_.open(format_, {3, {10}, {100}, never, 2});
  for (int i = 0; i < 4; ++i) EXPECT_EQ(mint(10), "3/10/" + std::to_string(i));
  EXPECT_EQ(mint(10), "3/11/0");
  EXPECT_EQ(plan(10, word_.look(), 100).run.count, 7U);
  for (int i = 0; i < 7; ++i) mint(10);
  EXPECT_EQ(refusal(10), Refusal::drift);
  EXPECT_EQ(mint(11), "3/13/0");
}

TEST_F(WordTest, NeverMintsBelowItsGrantWhenTheClockStepsBack) {
  word_.open(format_, {3, {10}, {100}, never, 2});
  EXPECT_EQ(refusal(5), Refusal::drift);
  EXPECT_EQ(mint(9), "3/10/0");
}

TEST_F(WordTest, StopsAtTheGrantsEndAndAtTheDeadline) {
  word_.open(format_, {3, {10}, {11}, never, 2});
  EXPECT_EQ(plan(10, word_.look(), 100).run.count, 4U);
  EXPECT_EQ(refusal(11), Refusal::past_grant);
  word_.extend({3, {10}, {100}, BootTime(1s), 2});
  EXPECT_EQ(refusal(11), Refusal::fenced);
}

TEST_F(WordTest, TheRestOfATickEndsWithTheTickAFenceOrTheGrant) {
  detail::RestOfTick rest;
  const auto begin = [&](std::uint64_t clock) {
    const Word::View view = word_.look();
    const Run run = plan(clock, view).run;
    ASSERT_TRUE(word_.commit(view, run));
    rest = word_.rest_after(format_, view, run);
  };
  const auto takes = [&] {
    const std::uint64_t position = word_.look().word;
    const Id expected = format_.id(position);
    Id id;
    const bool taken = rest.holds(position) && rest.commit(*rest.word, position, id);
    EXPECT_EQ(id, taken ? expected : Id());
    return taken;
  };
  word_.open(format_, {3, {10}, {100}, never, 2});
  begin(10);
  EXPECT_TRUE(takes());
  EXPECT_EQ(mint(10), "3/10/2");
  EXPECT_TRUE(takes());
  EXPECT_FALSE(takes());

  begin(11);
  word_.extend({3, {10}, {100}, BootTime(1s), 2});
  EXPECT_FALSE(takes());
  word_.extend({3, {10}, {100}, never, 2});
  begin(12);
  word_.open(format_, {3, {10}, {100}, never, 2});
  EXPECT_FALSE(takes());
  begin(13);
  static_cast<void>(word_.seal(format_));
  EXPECT_FALSE(takes());
}

TEST_F(WordTest, IdsRiseAcrossAChangeToALowerNodeWithAnEarlierGrant) {
  word_.open(format_, {9, {10}, {100}, never, 2});
  EXPECT_EQ(mint(20), "9/20/0");
  word_.open(format_, {1, {15}, {100}, never, 2});
  EXPECT_EQ(mint(20), "1/21/0");
}

TEST_F(WordTest, ALookFromBeforeAChangeOfGrantCannotCommit) {
  word_.open(format_, {9, {10}, {100}, never, 2});
  const Word::View stale = word_.look();
  word_.open(format_, {9, {10}, {12}, never, 2});
  EXPECT_FALSE(word_.commit(stale, plan(50, stale).run));
}

TEST_F(WordTest, SealingIsForGoodAndTellsTheFirstUnusedTick) {
  word_.open(format_, {3, {10}, {100}, never, 2});
  mint(20);
  EXPECT_EQ(word_.seal(format_).first_unused.count, 21U);
  word_.open(format_, {4, {30}, {100}, never, 2});
  EXPECT_EQ(refusal(30), Refusal::closed);
}

TEST_F(WordTest, TheLastIdOfAllTimeDoesNotSpillIntoTheNode) {
  word_.open(format_, {15, {255}, end_tick(layout_), never, 2});
  for (int i = 0; i < 4; ++i) EXPECT_EQ(mint(255), "15/255/" + std::to_string(i));
  EXPECT_EQ(refusal(255), Refusal::past_grant);
  EXPECT_EQ(refusal(1'000'000), Refusal::past_grant);
}

TEST(Word, OnAnyLayoutAndClockIdsRiseAndStayInsideTheirGrant) {
  EXPECT_TRUE(holds([] {
    const Layout layout = any_layout(4);
    const WordFormat format(layout);
    const auto drift_ticks = static_cast<std::uint64_t>(between(0, 4));
    const auto number = [](int most) { return static_cast<std::uint64_t>(between(0, most)); };
    Tick clock{between(0, 1) == 0 ? 400 : end_tick(layout).count - 40};
    Word word;
    Grant grant;
    Id last;
    for (int step = 0; step < 40; ++step) {
      clock = Tick{clock.count + number(8) - 3};
      if (step == 0 || between(0, 9) == 0) {
        grant = {static_cast<std::uint32_t>(number(static_cast<int>(layout.max_node()))), clock,
                 std::min(clock + number(30), end_tick(layout)), never, drift_ticks};
        word.open(format, grant);
      }
      const Word::View view = word.look();
      const auto run = Word::plan(format, view, {start_of(layout, clock), {}}, 1 + number(20)).run;
      if (run.count == 0) continue;
      RC_ASSERT(word.commit(view, run));
      std::vector<Id> ids(run.count);
      format.spell_out(run.first, ids);
      for (const Id id : ids) {
        const Parts parts = layout.decompose(id);
        const Tick tick = tick_at(layout, parts.time());
        const bool inside = parts.node() == grant.node && tick >= grant.from && tick < grant.until;
        const bool on_time = tick >= clock && tick <= clock + drift_ticks;
        const bool rose = id > last && id.to_int64() > 0;
        RC_ASSERT(inside && on_time && rose);
        last = id;
      }
    }
  }));
}

/// Threads that mint until they find the word closed for good, while its grant keeps changing.
class Stress {
 public:
  static constexpr std::uint32_t most_nodes = 40;

  Stress() {
    for (std::vector<Id>& own : ids_) threads_.emplace_back([this, &own] { mint(own); });
  }

  /// Node n owns 20 ticks from 100 * n, and gets them in two halves.
  void change_node(std::uint32_t node, bool await_mint) {
    // A plain write: TSan reports a race unless the word publishes it to the minting threads.
    grants_.at(node) = {node, {100ULL * node}, {100ULL * node + 20}, never, 1000};
    current_.store(node, std::memory_order_relaxed);
    word_.open(format_, {node, grants_[node].from, grants_[node].from + 10, never, 1000});
    while (await_mint && !minted_on_.at(node).load(std::memory_order_relaxed)) {
      std::this_thread::sleep_for(20us);
    }
    word_.extend(grants_[node]);
  }

  void seal_and_check() {
    const Tick first_unused = word_.seal(format_).first_unused;
    sealed_ = true;
    threads_.clear();
    EXPECT_EQ(outside_grant_, 0);
    std::vector<Id> all;
    for (const std::vector<Id>& own : ids_) {
      EXPECT_TRUE(std::is_sorted(own.begin(), own.end()));
      all.insert(all.end(), own.begin(), own.end());
    }
    std::sort(all.begin(), all.end());
    ASSERT_FALSE(all.empty());
    EXPECT_EQ(std::adjacent_find(all.begin(), all.end()), all.end());
    EXPECT_LT(tick_at(layout_, layout_.decompose(all.back()).time()), first_unused);
  }

 private:
  void mint(std::vector<Id>& own) {
    for (std::uint64_t i = 0, after_seal = 0; after_seal < 10; ++i) {
      if (sealed_) ++after_seal;
      // The clock also points into the next node's ticks, where a torn look would let it mint.
      const Tick clock{100 * (current_.load(std::memory_order_relaxed) + i % 2)};
      const Word::View view = word_.look();
      const Run run = Word::plan(format_, view, {start_of(layout_, clock), {}}, 1 + i % 3).run;
      if (i % 64 == 0) std::this_thread::yield();
      if (run.count == 0 || !word_.commit(view, run)) continue;
      const Grant& grant = grants_.at(format_.node(run.first));
      const Tick last = format_.tick(run.first + run.count - 1);
      if (format_.tick(run.first) < grant.from || last >= grant.until) ++outside_grant_;
      own.resize(own.size() + run.count);
      format_.spell_out(run.first, std::span(own).last(run.count));
      minted_on_.at(grant.node).store(true, std::memory_order_relaxed);
    }
  }

  Word word_;
  const Layout layout_ = Layout::parse("time:40,sequence:6,node:17").value();
  const WordFormat format_{layout_};
  std::array<Grant, most_nodes + 1> grants_{};
  std::array<std::vector<Id>, 3> ids_;
  std::atomic<std::uint32_t> current_ = 0;
  std::array<std::atomic<bool>, most_nodes + 1> minted_on_{};
  std::atomic<int> outside_grant_ = 0;
  std::atomic<bool> sealed_ = false;
  std::vector<std::jthread> threads_;
};

TEST(Word, ThreadsMintingAcrossChangesOfNodeAndACloseStayInsideTheGrants) {
  for (int round = 0; round < 20; ++round) {
    Stress stress;
    for (std::uint32_t node = 1; node <= Stress::most_nodes; ++node) {
      stress.change_node(node, node % 8 == 0);
    }
    stress.seal_and_check();
  }
}

}  // namespace
}  // namespace oncely
