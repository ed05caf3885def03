// The lease protocol as stories: leases, one registry, and a clock that the test moves.

#include "unit/lease_story.hpp"

namespace oncely {
namespace {

TEST_F(LeaseStory, ClaimsTheLowestFreeNodeForALeaseAndTheDrift) {
  ann.run();
  bob.run();
  EXPECT_EQ(ann.grant->node, 0U);
  EXPECT_EQ(bob.grant->node, 1U);
  EXPECT_EQ(ann.grant->from.count, 1'000'000U);
  EXPECT_EQ(ann.grant->until.count, 1'031'000U);
  EXPECT_EQ(slot(0).mark, ann.grant->until);
}

TEST_F(LeaseStory, TheDeadlineCountsFromBeforeTheSend) {
  ann.run(Wake{}, true);
  const BootTime sent = now.boot;
  pass(20s);
  ann.give(Result<Written>(apply(ann.pending())));
  EXPECT_EQ(ann.grant->deadline, sent + 27s);
}

TEST_F(LeaseStory, TheLoserOfARaceTakesAnotherNode) {
  ann.run(Wake{}, true);
  bob.run();
  ann.run(Result<Written>(apply(ann.pending())));
  EXPECT_EQ(bob.grant->node, 0U);
  EXPECT_EQ(ann.grant->node, 1U);
}

TEST_F(LeaseStory, AClaimOfUnknownOutcomeGrantsNothingEvenIfItLanded) {
  ann.run(Wake{}, true);
  apply(ann.pending());
  ann.run(Result<Written>(timeout));
  EXPECT_FALSE(ann.grant);
  pass(1s);
  ann.run();
  EXPECT_EQ(ann.grant->node, 1U);
}

TEST_F(LeaseStory, ARenewalThatLandsLateCountsOnlyAfterAnotherIsAcknowledged) {
  ann.run();
  const Tick until = ann.grant->until;
  pass(11s);
  ann.run(Wake{}, true);
  const Write late = ann.pending();
  ann.run(Result<Written>(timeout));
  pass(1s);
  ann.run(Wake{}, true);
  apply(late);
  ann.run(Result<Written>(apply(ann.pending())));
  pass(1s);
  ann.run(Wake{}, true);
  EXPECT_EQ(ann.grant->until, until);
  ann.run(Result<Written>(apply(ann.pending())));
  EXPECT_EQ(ann.grant->until, until + 13'000);
  EXPECT_EQ(ann.trouble(), "none");
}

TEST_F(LeaseStory, PausedHolderNeverGetsItsSuccessorsTicks) {
  ann.run();
  const Grant old = *ann.grant;
  pass(31s);
  bob.run();
  ann.run();
  EXPECT_EQ(bob.grant->node, 0U);
  EXPECT_GE(bob.grant->from, old.until);
  EXPECT_EQ(ann.grant->node, 1U);
}

TEST_F(LeaseStory, ReleaseFreesTheNodeAfterItsLastTickAndNeverBelowItsGrant) {
  ann.run();
  bob.run();
  ann.run(Lease::Sealed{ann.grant->from + 500});
  bob.run(Lease::Sealed{Tick{0}});
  EXPECT_TRUE(ann.stopped() && !slot(0).held());
  EXPECT_EQ(slot(0).mark, ann.grant->from + 500);
  EXPECT_EQ(slot(1).mark, bob.grant->from);
}

TEST_F(LeaseStory, ReleaseLeavesASuccessorsSlotAlone) {
  ann.run();
  pass(31s);
  bob.run();
  ann.run(Lease::Sealed{ann.grant->from});
  EXPECT_TRUE(ann.stopped() && slot(0).held());
  EXPECT_EQ(slot(0).mark, bob.grant->until);
}

TEST_F(LeaseStory, AStaleReadIsNoRollback) {
  const Snapshot stale = store;
  ann.run();
  pass(11s);
  ann.run(Wake{}, true);
  ann.run(Result<Written>(timeout));
  pass(1s);
  ann.give(Wake{});
  ann.run(Result<Snapshot>(stale));
  pass(1s);
  ann.run();
  EXPECT_EQ(ann.trouble(), "none");
  EXPECT_EQ(floor().loss, "");
}

TEST_F(LeaseStory, IsFencedByANamespaceThatWasCreatedAnew) {
  ann.run();
  space.identity = "another";
  store.rows = {{"namespace", encode(space)}};
  pass(11s);
  ann.run();
  EXPECT_EQ(ann.trouble(), "namespace_mismatch");
  EXPECT_EQ(store.rows.size(), 1U);
  EXPECT_TRUE(ann.fenced());
}

TEST_F(LeaseStory, IsFencedByAWipedNamespace) {
  ann.run();
  store.rows.clear();
  pass(11s);
  ann.run();
  EXPECT_EQ(ann.trouble(), "namespace_missing");
  EXPECT_TRUE(ann.fenced());
}

TEST_F(LeaseStory, ACorruptSlotIsPassedOverAndReported) {
  store.rows["node-0"] = "junk";
  ann.run();
  EXPECT_EQ(ann.grant->node, 1U);
  EXPECT_TRUE(ann.said("passing over node 0"));
  EXPECT_EQ(store.rows["node-0"], "junk");
}

TEST_F(LeaseStory, AHolderWhoseSlotBecomesCorruptTakesAnotherNode) {
  ann.run();
  store.rows["node-0"] = "junk";
  pass(11s);
  ann.run();
  EXPECT_EQ(ann.grant->node, 1U);
}

TEST_F(LeaseStory, ACorruptSlotIsNeverTakenForAFreeOne) {
  Worker only_zero(*this, {0, 0});
  for (const char* bytes : {"", "{}", "[]", R"({"format":1,"identity":"identity","writes":1})",
                            R"({"format":1,"identity":"identity","mark":-5,"writes":1})",
                            R"({"format":1,"identity":"identity","mark":9,"mark":1,"writes":1})",
                            R"({"format":1,"identity":"other","mark":5,"writes":1})"}) {
    store.rows["node-0"] = bytes;
    pass(2s);
    only_zero.run();
    EXPECT_EQ(only_zero.trouble(), "registry_corrupt") << bytes;
  }
  store.rows["node-0"] = R"({"format":2})";
  pass(2s);
  only_zero.run();
  EXPECT_EQ(only_zero.trouble(), "format_too_new");
}

TEST_F(LeaseStory, AWrongClockWritesNoMarkAtTheStartOrLater) {
  ann.run();
  const Snapshot before = store;
  ann.clock_error = bob.clock_error = std::chrono::years(60);
  pass(11s);
  ann.run();
  bob.run();
  EXPECT_EQ(ann.trouble() + ' ' + bob.trouble(), "clock_untrusted clock_untrusted");
  EXPECT_EQ(store.rows, before.rows);
}

TEST_F(LeaseStory, LiveHoldersOutvoteAWrongRegistryClockButNoHoldersDoNot) {
  ann.run();
  registry_clock_error = 1h;
  pass(9s);
  bob.run();
  EXPECT_TRUE(bob.grant);
  pass(60s);
  Worker late(*this);
  late.run();
  EXPECT_EQ(late.trouble(), "clock_untrusted");
}

TEST_F(LeaseStory, AHolderWithTheRightTimeVouchesForNoClockThatIsAhead) {
  ann.run();
  for (const auto ahead : {11s, 25s, 39s}) {
    Worker fast(*this);
    fast.clock_error = ahead;
    fast.run();
    EXPECT_EQ(fast.trouble(), "clock_untrusted") << ahead.count();
  }
}

TEST_F(LeaseStory, AHolderReportsItsTrueOffsetAfterAStepOrAFrozenBootClock) {
  ann.run();
  pass(17s);
  ann.boot_error = -6s;
  ann.run();
  EXPECT_EQ(slot(0).holder->clock_offset, 0s);
  pass(12s);
  ann.clock_error = -8s;
  ann.run();
  EXPECT_EQ(slot(0).holder->clock_offset, -8s);
}

TEST_F(LeaseStory, ALoneHolderGoesOnWhenTheRegistrysClockJumpsBackAndSaysSoInItsSlot) {
  ann.run();
  registry_clock_error = -1h;
  for (int i = 0; i < 4; ++i) {
    pass(11s);
    ann.run();
    EXPECT_EQ(start_of(space.layout, ann.grant->until), now.wall + 31s);
  }
  EXPECT_TRUE(slot(0).holder->unbounded);
  bob.run();
  EXPECT_EQ(start_of(space.layout, bob.grant.value().until), now.wall + 31s);
}

TEST_F(LeaseStory, WaitsForNotBefore) {
  space.not_before = now.wall + 70s;
  Worker early(*this);
  early.run();
  EXPECT_EQ(early.trouble(), "no_free_node");
  EXPECT_EQ(early.floor_passes(), now.boot + 69s);
  pass(69s);
  early.run();
  EXPECT_EQ(start_of(space.layout, early.grant->from), space.not_before);
}

TEST_F(LeaseStory, ANotBeforeBeyondAnyFloorDoesNotPutOffTheStartTimeout) {
  space.not_before = now.wall + 90s;
  Worker early(*this);
  early.run();
  EXPECT_EQ(early.trouble(), "no_free_node");
  EXPECT_FALSE(early.floor_passes());
}

}  // namespace
}  // namespace oncely
