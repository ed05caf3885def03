// The lease protocol through failovers, restores and snapshots.

#include "unit/lease_story.hpp"

namespace oncely {
namespace {

using Loss = LeaseStory;
using Twins = LeaseStory;

TEST_F(Loss, AHolderPutsItsRecordBackAndANewcomerWaitsForTheFloor) {
  const Snapshot standby = store;
  ann.run();
  const Grant first = *ann.grant;
  promote(standby);
  bob.run();
  EXPECT_EQ(floor().time, now.wall + 61s);
  for (int i = 0; i < 5; ++i) {
    pass(11s);
    ann.run();
    bob.run();
    EXPECT_EQ(start_of(space.layout, ann.grant->until), now.wall + 31s);
    EXPECT_EQ(bob.trouble(), "no_free_node");
  }
  EXPECT_EQ(ann.grant->from, first.from);
  EXPECT_EQ(slot(0).mark, ann.grant->until);
  pass(6s);
  bob.run();
  EXPECT_EQ(bob.grant.value().node, 1U);
}

TEST_F(Loss, AHolderGoesOnIfItReachesTheNewServerBeforeItsDeadline) {
  ann.run();
  pass(26'900ms);
  promote(store);
  ann.run();
  EXPECT_EQ(start_of(space.layout, ann.grant->until), now.wall + 31s);
}

TEST_F(Loss, APausedHolderWhoseRenewalStillMatchesStartsAgainAsAClaim) {
  ann.run();
  const Grant old = *ann.grant;
  const Snapshot backup = store;
  pass(31s);
  bob.run();
  store = backup;
  incarnation.table = "restored";
  ann.run();
  EXPECT_EQ(ann.grant->until, old.until);
  pass(61s);
  ann.run();
  EXPECT_GE(ann.grant->from, bob.grant->until);
}

TEST_F(Loss, AHolderReckonsTheOldServersClockToo) {
  space.lease = 3s;
  Worker paused(*this);
  paused.run();
  const Grant old = *paused.grant;
  const Snapshot standby = store;
  pass(4s);
  promote(standby);
  registry_clock_error = -9s;
  paused.run();
  EXPECT_EQ(paused.grant->until, old.until);
}

TEST_F(Loss, AHolderWhoseClocksStoodStillAllowsForANewServerThatIsBehind) {
  ann.run();
  const Snapshot standby = store;
  pass(31s);
  bob.run();
  promote(standby);
  registry_clock_error = ann.clock_error = ann.boot_error = -2s;
  ann.run();
  EXPECT_LE(ann.grant->until, bob.grant->from);
}

TEST_F(Loss, AClaimThatLandsOnAnotherServerGrantsNothing) {
  ann.run(Wake{}, true);
  server = "a second standby with the same timeline";
  ann.give(Result<Written>(apply(ann.pending())));
  EXPECT_FALSE(ann.grant);
}

TEST_F(Loss, AFloorWriteThatLandsLateOnASecondStandbyDoesNotHideItsPromotion) {
  const Snapshot standby = store;
  promote(standby);
  ann.run(Wake{}, true);
  const Write late = ann.pending();
  pass(100s);
  store = standby;
  server = "the second standby";
  ASSERT_TRUE(apply(late).applied);
  bob.run();
  EXPECT_EQ(floor().time, now.wall + 61s);
}

TEST_F(Loss, APlainRestartOrALosslessPromotionCostsNothingButADumpStillDoes) {
  Floor lossless = floor();
  lossless.lossless = true;
  store.rows["floor"] = encode(lossless);
  ann.run();
  server = "restarted";
  pass(11s);
  ann.run();
  promote(store);
  bob.run();
  pass(11s);
  ann.run();
  EXPECT_TRUE(bob.grant && floor().loss.empty());
  EXPECT_EQ(start_of(space.layout, ann.grant->until), now.wall + 31s);
  incarnation.table = "restored";
  bob.run();
  EXPECT_EQ(floor().time, now.wall + 61s);
}

TEST_F(Loss, ANamespaceOfTheFirstReleaseGetsItsRecordWithNoWait) {
  space.has_floor = false;
  store.rows = {{"namespace", encode(space)}};
  ann.run();
  EXPECT_TRUE(ann.grant);
  EXPECT_EQ(floor().incarnation, incarnation);
}

TEST_F(Loss, AHolderRaisesTheFloorThoughANewcomerHasMadeItsRecordAnew) {
  space.has_floor = false;
  store.rows = {{"namespace", encode(space)}};
  const Snapshot standby = store;
  ann.run();
  promote(standby);
  Worker newcomer(*this, {1, 1});
  newcomer.run();
  pass(11s);
  ann.run();
  EXPECT_EQ(floor().time, now.wall + 61s);
}

TEST_F(Loss, ARestoreThatHasNotComeToTheFloorsRecordYetCountsAsALoss) {
  space.has_floor = false;
  store.rows = {{"namespace", encode(space)}};
  ann.run();
  store.rows = {{"namespace", store.rows["namespace"]}};
  bob.run();
  EXPECT_FALSE(bob.grant);
  EXPECT_EQ(floor().time, now.wall + 61s);
}

TEST_F(Loss, AMinorityThatIsALeaseAheadDoesNotTakeTheOthersForDead) {
  space.nodes.last = 3;
  store.rows["namespace"] = encode(space);
  Worker cat(*this, {2, 2});
  Worker dan(*this, {3, 3});
  for (Worker* worker : {&ann, &bob, &cat, &dan}) worker->run();
  for (const auto ahead : {60s, 71s, 82s}) {
    for (Worker* fast : {&cat, &dan}) {
      fast->clock_error = fast->boot_error = ahead;
      fast->run();
    }
  }
  EXPECT_EQ(start_of(space.layout, cat.grant->until), now.wall + 41s);
  EXPECT_EQ(start_of(space.layout, dan.grant->until), now.wall + 41s);
}

TEST_F(Loss, ACorruptFloorCountsAsALoss) {
  store.rows["floor"] = "junk";
  ann.run();
  EXPECT_FALSE(ann.grant);
  EXPECT_EQ(floor().time, now.wall + 61s);
}

TEST_F(Loss, APartThatARoleMayNotSeeIsNoChange) {
  incarnation.cluster.clear();
  ann.run();
  EXPECT_TRUE(ann.grant);
  EXPECT_EQ(floor().incarnation.cluster, "cluster");
}

TEST_F(Loss, AGrantIsCappedByTheStoresClock) {
  ann.run();
  ann.clock_error = ann.boot_error = 15s;
  ann.run();
  EXPECT_EQ(start_of(space.layout, ann.grant->until), now.wall + 41s);
  ann.clock_error = ann.boot_error = 5min;
  ann.run();
  EXPECT_EQ(start_of(space.layout, ann.grant->until), now.wall + 41s);
  EXPECT_EQ(ann.trouble(), "clock_untrusted");
}

TEST_F(Loss, WithoutTheClockCheckAFarClockMintsUncappedAndSaysSo) {
  Worker unchecked(*this, {0, 1}, false);
  unchecked.clock_error = 1h;
  unchecked.run();
  EXPECT_EQ(start_of(space.layout, unchecked.grant->until), now.wall + 1h + 31s);
  EXPECT_TRUE(slot(0).holder->unbounded);
}

TEST_F(Loss, AnUnreleasedSlotIsTakenOnlyByTheStoresClock) {
  ann.run();
  Worker fast(*this, {0, 0});
  fast.clock_error = 9s;
  pass(30s);
  fast.run();
  EXPECT_FALSE(fast.grant);
  pass(1s);
  fast.run();
  EXPECT_TRUE(fast.grant);
}

TEST_F(Loss, AHolderThatFindsAHiddenLossRaisesTheFloorAndGoesOn) {
  ann.run();
  const Snapshot backup = store;
  pass(11s);
  ann.run();
  store = backup;
  pass(11s);
  ann.run();
  EXPECT_TRUE(ann.said("did not show it"));
  EXPECT_EQ(floor().time, now.wall + 61s);
  EXPECT_EQ(start_of(space.layout, ann.grant->until), now.wall + 31s);
}

TEST_F(Loss, AHolderThatFindsARivalInsideItsGrantStopsAtOnce) {
  const Snapshot backup = store;
  ann.run();
  store = backup;
  pass(5s);
  bob.run();
  pass(6s);
  ann.run();
  EXPECT_TRUE(ann.fenced());
  EXPECT_EQ(ann.trouble(), "no_free_node");
}

TEST_F(Twins, OneThatWakesAfterItsGrantTakesAnotherNodeThoughItsBootClockStoodStill) {
  ann.run();
  Worker twin = ann;
  for (int i = 0; i < 3; ++i) {
    pass(11s);
    ann.run();
  }
  twin.boot_error = -33s;
  twin.run();
  EXPECT_EQ(twin.grant->node, 1U);
  EXPECT_TRUE(twin.said("a copy of this process"));
}

TEST_F(Twins, InsideOneGrantTheSecondToRenewIsFenced) {
  Worker first(*this, {0, 0});
  first.run();
  Worker second = first;
  pass(11s);
  first.run();
  second.run();
  EXPECT_TRUE(second.fenced() && !first.fenced());
}

TEST_F(Twins, TheOriginalsReleaseIsNoRollback) {
  ann.run();
  Worker twin = ann;
  pass(5s);
  ann.run(Lease::Sealed{ann.grant->from + 5000});
  bob.run();
  pass(31s);
  twin.run();
  EXPECT_GE(twin.grant->from, bob.grant->until);
  EXPECT_EQ(floor().loss, "");
}

TEST_F(Twins, OneThatWakesLateAndClosesFreesNoTickThatTheOtherMayHaveUsed) {
  ann.run();
  Worker twin = ann;
  pass(31s);
  twin.run(Lease::Sealed{twin.grant->from});
  EXPECT_EQ(slot(0).mark, ann.grant->until);
}

TEST_F(Twins, OneThatWakesLateDoesNotBuildOnAWriteThatBothHadMade) {
  ann.run();
  pass(11s);
  ann.run(Wake{}, true);
  Worker twin = ann;
  ann.run(Result<Written>(apply(ann.pending())));
  pass(21s);
  twin.run(Result<Written>(timeout));
  pass(1s);
  twin.run();
  EXPECT_EQ(twin.grant->node, 1U);
}

TEST_F(Twins, OneThatWakesLateWritesAgainBeforeItUsesAWriteThatBothHadMade) {
  ann.run();
  pass(11s);
  ann.run(Wake{}, true);
  Worker twin = ann;
  twin.clock_error = 21s;
  twin.give(Result<Written>(apply(twin.pending())));
  EXPECT_EQ(twin.grant->until, ann.grant->until);
}

}  // namespace
}  // namespace oncely
