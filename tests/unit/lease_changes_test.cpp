// A holder's and a claimant's steps while an operator changes the namespace or their slot.

#include "protocol/changes.hpp"
#include "protocol/marks.hpp"
#include "unit/lease_story.hpp"

namespace oncely {
namespace {

struct LeaseChanges : LeaseStory {
  void set_lease(std::chrono::milliseconds lease) {
    set_reach(space, lease, space.max_drift, now.wall);
    space.changed = now.wall;
    store.rows["namespace"] = encode(space);
  }

  void rewrite(std::uint32_t node, const std::function<void(Slot&)>& change = {}) {
    Slot changed = slot(node);
    ++changed.writes;
    if (change) change(changed);
    store.rows[slot_key(node)] = encode(changed);
  }

  [[nodiscard]] Tick in(std::chrono::milliseconds span) const {
    return tick_at(space.layout, now.wall + span);
  }
};

TEST_F(LeaseChanges, AClaimThatReadTheLongLeaseFailsOnceTheSlotIsRewritten) {
  ann.run(Wake{}, true);
  set_lease(2s);
  rewrite(0);
  ann.run(Result<Written>(apply(ann.pending())));
  EXPECT_EQ(ann.grant.value().until, in(3s));
}

TEST_F(LeaseChanges, TheFloorCoversAFormerLeaseOnlyWhileItsGrantsCanLast) {
  set_lease(5min);
  set_lease(10s);
  pass(1h);
  EXPECT_EQ(floor_distance(space, now.wall), 5min + 1s + 30s);
  close_former_reach(space, now.wall);
  EXPECT_EQ(floor_distance(space, now.wall + 1min), 4min + 1s + 30s);
  EXPECT_EQ(floor_distance(space, now.wall + 5min), 10s + 1s + 30s);
}

TEST_F(LeaseChanges, AHolderRaisesAFloorThatMissesALongerLeaseWhoseChangeWasLost) {
  const Snapshot standby = store;
  ann.run();
  set_lease(10min);
  rewrite(0);
  pass(12s);
  ann.run();
  ASSERT_EQ(ann.grant.value().until, in(10min + 1s));

  promote(standby);
  bob.run();
  ASSERT_EQ(floor().time, now.wall + 61s);
  pass(12s);  // After a change, a holder renews this soon even on a long lease.
  ann.run();
  EXPECT_GT(floor().time, start_of(space.layout, ann.grant.value().until));
  pass(2min);
  bob.run();
  EXPECT_FALSE(bob.grant);
  EXPECT_FALSE(bob.said("a clock is wrong"));
}

TEST_F(LeaseChanges, AHolderLeavesAReservedNodeWithoutAPause) {
  ann.run();
  rewrite(0, [](Slot& changed) { changed.reservation = {"legacy"}; });
  pass(12s);
  ann.run();
  EXPECT_TRUE(ann.said("it was reserved for \"legacy\""));
  EXPECT_EQ(ann.grant.value().node, 1U);
  bob.run();
  EXPECT_EQ(bob.trouble(), "no_free_node");
}

TEST_F(LeaseChanges, NoGrantIncludesSpentTicksWhenTheirTimeComes) {
  Worker pinned(*this, {0, 0});
  const TickSpan spent{in(50s), in(90s)};
  rewrite(0, [&](Slot& changed) { changed.spent = spent; });
  for (int second = 0; second < 120; ++second, pass(1s)) {
    pinned.run();
    const Grant grant = pinned.grant.value();
    ASSERT_TRUE(grant.until <= spent.from || grant.from >= spent.until) << second;
  }
  EXPECT_GE(pinned.grant.value().from, spent.until);
  EXPECT_FALSE(slot(0).spent);
}

TEST_F(LeaseChanges, ANodeMovesAboveTheOldSidesFloorSinceItsMarkMayBeLost) {
  Slot barred = slot(0);
  barred.reservation = {"a move", Reservation::by_move};
  Slot taken = barred;
  ASSERT_TRUE(take_over(taken, barred, space.layout, now.wall + 61s, now.wall));
  EXPECT_EQ(taken.mark, in(61s));
  EXPECT_FALSE(take_over(taken, barred, space.layout, now.wall + 1h, now.wall));
}

TEST_F(LeaseChanges, TicksThatRecoverSkipsUnderAHolderDoNotStayUnused) {
  ann.run();
  rewrite(0, [&](Slot& changed) { skip_to(changed, in(2h), space.layout); });
  pass(12s);
  ann.run();
  Slot renewed = slot(0);
  ASSERT_GT(ann.grant.value().until, in(25s));
  EXPECT_FALSE(take_ticks(renewed, {in(20s), in(25s)}, space.layout, now.wall));
}

}  // namespace
}  // namespace oncely
