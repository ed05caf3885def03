// Runs the public conformance check on the back end that ONCELY_TEST_REGISTRY names. Oncely's own
// back ends must also keep two promises that the check cannot ask of every store.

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
  // The server runs on this host, so its clock is ours.
  const WallTime before = os::wall_now();
  const StoreState store = registry->cas({"k", std::nullopt, "v"}, Deadline(20s))->store;
  EXPECT_GE(store.clock.value() + store.clock_step, before);
  // A file system without birth times leaves SQLite with nothing to tell.
  if (!traits_of(registry->location()).embedded) {
    EXPECT_NE(store.incarnation, Incarnation{});
  }
}

}  // namespace
}  // namespace oncely
