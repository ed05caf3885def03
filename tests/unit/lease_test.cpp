// The lease protocol as stories: leases, one registry, and a clock that the test moves.

#include "protocol/lease.hpp"

#include "unit/support.hpp"

namespace oncely {
namespace {

using std::chrono::milliseconds;

const Error timeout = Error::fixed(ErrorCode::registry_unavailable, "no answer in time");

struct World {
  Namespace space{"identity", Layout(), {0, 1}, 30s, 1s, {}};
  Now now{Layout().epoch() + 1000s, BootTime(1s)};
  milliseconds registry_clock_error{};
  Snapshot store{{{"namespace", encode(space)}}, {}};
  int tokens = 0;

  void pass(milliseconds span) { now = {now.wall + span, now.boot + span}; }

  [[nodiscard]] Slot slot(std::uint32_t node) const {
    return slot_in(store, node, space, {}).value();
  }

  Written apply(const Write& write) {
    const bool matches = store.find(write.key) == write.expected;
    if (matches) store.rows[write.key] = write.desired;
    return {matches, {}};
  }
};

class Worker {
 public:
  explicit Worker(World& world, NodeRange nodes = {0, 1})
      : world_(world),
        lease_({{"test://", "default"},
                world.space,
                nodes,
                0,
                1s,
                true,
                {"token" + std::to_string(++world.tokens), "host", 1, "", {}, {}, {}},
                1}) {}

  void give(const Lease::Input& input) {
    last_ = lease_.step(input, {world_.now.wall + clock_error, world_.now.boot});
    if (last_.open) grant = last_.open;
    if (last_.extend) grant = last_.extend;
  }

  /// Gives `input`, and then answers truthfully until the lease sleeps or stops, or wants to write.
  void run(const Lease::Input& input = Wake{}, bool stop_at_write = false) {
    give(input);
    for (int steps = 0; steps < 1000; ++steps) {
      if (std::holds_alternative<Read>(last_.next)) {
        give(
            Result<Snapshot>({world_.store.rows, {world_.now.wall + world_.registry_clock_error}}));
      } else if (std::holds_alternative<Write>(last_.next) && !stop_at_write) {
        give(Result<Written>(world_.apply(pending())));
      } else {
        return;
      }
    }
    FAIL() << "the lease never rests";
  }

  [[nodiscard]] Write pending() const { return std::get<Write>(last_.next); }
  [[nodiscard]] bool stopped() const { return std::holds_alternative<Stop>(last_.next); }
  [[nodiscard]] std::string trouble() const {
    return lease_.status().trouble ? to_string(lease_.status().trouble->code()) : "none";
  }

  std::optional<Grant> grant;
  milliseconds clock_error{};

 private:
  World& world_;
  Lease lease_;
  Lease::Actions last_;
};

struct LeaseStory : testing::Test, World {
  Worker ann{*this};
  Worker bob{*this};
};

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

TEST_F(LeaseStory, AfterARollbackItClaimsNothingUntilARecoveryStamp) {
  ann.run();
  const Snapshot backup = store;
  pass(11s);
  ann.run();
  const Tick until = ann.grant->until;
  store = backup;
  for (int i = 0; i < 5; ++i) {
    pass(11s);
    ann.run();
    EXPECT_EQ(ann.trouble(), "registry_rolled_back");
    EXPECT_EQ(ann.grant->until, until);
  }
  EXPECT_EQ(slot(0).mark, until);
  store.rows["node-0"] = encode(Slot{space.identity, until + 100'000, 2, now.wall, {}});
  pass(2s);
  ann.run();
  EXPECT_EQ(ann.grant->node, 1U);
}

TEST_F(LeaseStory, AHolderThatFindsARivalInsideItsGrantStopsAtOnce) {
  const Snapshot backup = store;
  ann.run();
  store = backup;
  pass(5s);
  bob.run();
  pass(6s);
  ann.run();
  EXPECT_EQ(ann.trouble(), "registry_rolled_back");
  EXPECT_LE(ann.grant->deadline, now.boot);
}

TEST_F(LeaseStory, AVanishedSlotIsARollback) {
  ann.run();
  store.rows.erase("node-0");
  pass(11s);
  ann.run();
  EXPECT_EQ(ann.trouble(), "registry_rolled_back");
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
}

TEST_F(LeaseStory, RefusesANamespaceThatWasCreatedAnew) {
  ann.run();
  space.identity = "another";
  store.rows = {{"namespace", encode(space)}};
  pass(11s);
  ann.run();
  EXPECT_EQ(ann.trouble(), "namespace_mismatch");
  EXPECT_EQ(store.rows.size(), 1U);
}

TEST_F(LeaseStory, ACorruptSlotIsNeverTakenForAFreeOne) {
  for (const char* bytes : {"", "{}", "[]", R"({"format":1,"identity":"identity","writes":1})",
                            R"({"format":1,"identity":"identity","mark":-5,"writes":1})",
                            R"({"format":1,"identity":"identity","mark":9,"mark":1,"writes":1})",
                            R"({"format":1,"identity":"other","mark":5,"writes":1})"}) {
    store.rows["node-0"] = bytes;
    pass(2s);
    ann.run();
    EXPECT_EQ(ann.trouble(), "registry_corrupt") << bytes;
  }
  store.rows["node-0"] = R"({"format":2})";
  bob.run();
  EXPECT_EQ(bob.trouble(), "format_too_new");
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

TEST_F(LeaseStory, WaitsForNotBefore) {
  space.not_before = now.wall + 70s;
  Worker early(*this);
  early.run();
  EXPECT_EQ(early.trouble(), "no_free_node");
  pass(69s);
  early.run();
  EXPECT_EQ(start_of(space.layout, early.grant->from), space.not_before);
}

}  // namespace
}  // namespace oncely
