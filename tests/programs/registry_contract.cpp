// Runs the public conformance check on the back end that ONCELY_TEST_REGISTRY names. Oncely's own
// back ends must also keep some promises that the check cannot ask of every store.

#include <gtest/gtest.h>

#include "os/entropy.hpp"
#include "os/host.hpp"
#include "registry/registry.hpp"

namespace oncely {
namespace {

using namespace std::chrono_literals;

std::string url() { return os::environment("ONCELY_TEST_REGISTRY").value(); }

TEST(Contract, PassesTheConformanceCheck) {
  EXPECT_EQ(check_registry(url()), std::vector<std::string>());
}

TEST(Contract, AWriteTellsAnIncarnationAndAClockWithinItsStep) {
  const auto registry = open_registry(url(), "contract-" + os::random_token()).value();
  registry->prepare(Deadline(20s)).value();
  // On Kubernetes, the incarnation belongs to the namespace's record.
  registry->cas({std::string(Namespace::key), std::nullopt, "v"}, Deadline(20s)).value();
  // The server runs on this host, so its clock is ours.
  const WallTime before = os::wall_now();
  const StoreState store = registry->cas({"k", std::nullopt, "v"}, Deadline(20s))->store;
  EXPECT_GE(store.clock.value() + store.clock_step, before);
  // A file system without birth times leaves SQLite with nothing to tell.
  if (!traits_of(registry->location()).embedded) {
    EXPECT_NE(store.incarnation, Incarnation{});
  }
}

TEST(Contract, AReadOfEveryRecordLeavesOutExactlyTheSkippedPrefix) {
  const auto registry = open_registry(url(), "contract-" + os::random_token()).value();
  registry->prepare(Deadline(20s)).value();
  for (const char* key : {"a", "h", "h-", "h-z", "h.", "h0"}) {
    registry->cas({key, std::nullopt, "v"}, Deadline(20s)).value();
  }
  const auto rows_without = [&registry](const char* prefix) {
    return registry->read({.keys = {}, .skip_prefix = prefix}, Deadline(20s))->rows;
  };
  const decltype(Snapshot::rows) others{{"a", "v"}, {"h", "v"}, {"h.", "v"}, {"h0", "v"}};
  EXPECT_EQ(rows_without("h-"), others);
  EXPECT_EQ(rows_without("").size(), 6U);
}

}  // namespace
}  // namespace oncely
