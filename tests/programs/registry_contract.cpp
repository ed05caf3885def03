// What every back end must do. ONCELY_TEST_REGISTRY names a running one.

#include <gtest/gtest.h>

#include <atomic>
#include <barrier>
#include <thread>

#include "os/entropy.hpp"
#include "os/host.hpp"
#include "registry/registry.hpp"

namespace oncely {
namespace {

using namespace std::chrono_literals;

class Contract : public testing::Test {
 protected:
  static std::unique_ptr<Registry> connect(const std::string& name) {
    return open_registry(os::environment("ONCELY_TEST_REGISTRY").value(), name).value();
  }

  static void prepare(Registry& registry) { registry.prepare(Deadline(20s)).value(); }

  static bool cas(Registry& registry, const Write& write) {
    return registry.cas(write, Deadline(20s))->applied;
  }

  static std::optional<std::string> get(Registry& registry, const std::string& key) {
    return registry.read({{key}}, Deadline(20s))->find(key);
  }

  /// Runs `work(registry, index)` on many connections at the same moment.
  template <typename Work>
  void race(int writers, const std::string& name, Work work) {
    std::barrier start(writers);
    std::vector<std::jthread> threads;
    threads.reserve(static_cast<std::size_t>(writers));
    for (int i = 0; i < writers; ++i) {
      threads.emplace_back([&, i] {
        const auto own = connect(name);
        start.arrive_and_wait();
        EXPECT_NO_THROW(work(*own, i));
      });
    }
  }

  void SetUp() override { prepare(*registry_); }

  std::string name_ = "contract-" + os::random_token();
  std::unique_ptr<Registry> registry_ = connect(name_);
};

TEST_F(Contract, ANamespaceThatWasNeverPreparedReadsAsEmpty) {
  const auto other = connect(name_ + "x");
  EXPECT_TRUE(other->read({}, Deadline(20s))->rows.empty());
  EXPECT_TRUE(other->read({{"namespace", "node-0"}}, Deadline(20s))->rows.empty());
  EXPECT_FALSE(cas(*other, {"node-0", "old", "new"}));
}

TEST_F(Contract, CreatesOnlyWhatIsAbsent) {
  EXPECT_TRUE(cas(*registry_, {"k", std::nullopt, "one"}));
  EXPECT_FALSE(cas(*registry_, {"k", std::nullopt, "two"}));
  EXPECT_EQ(get(*registry_, "k"), "one");
}

TEST_F(Contract, ReplacesOnlyTheExactValue) {
  EXPECT_FALSE(cas(*registry_, {"k", "one", "two"}));
  EXPECT_EQ(get(*registry_, "k"), std::nullopt);
  ASSERT_TRUE(cas(*registry_, {"k", std::nullopt, "one"}));
  for (const char* wrong : {"ONE", "one ", "on", "", "\xC3\xB3ne"}) {
    EXPECT_FALSE(cas(*registry_, {"k", wrong, "two"})) << wrong;
  }
  EXPECT_EQ(get(*registry_, "k"), "one");
  EXPECT_TRUE(cas(*registry_, {"k", "one", "two"}));
  EXPECT_EQ(get(*registry_, "k"), "two");
}

TEST_F(Contract, WritingTheSameValueCountsAsApplied) {
  ASSERT_TRUE(cas(*registry_, {"k", std::nullopt, "same"}));
  EXPECT_TRUE(cas(*registry_, {"k", "same", "same"}));
}

TEST_F(Contract, ComparesWithTheStoreAndNotWithWhatItLastSaw) {
  const auto rival = connect(name_);
  ASSERT_TRUE(cas(*registry_, {"k", std::nullopt, "one"}));
  ASSERT_TRUE(cas(*rival, {"k", "one", "two"}));
  EXPECT_FALSE(cas(*registry_, {"k", "one", "three"}));
  ASSERT_TRUE(cas(*rival, {"k", "two", "one"}));
  EXPECT_TRUE(cas(*registry_, {"k", "one", "three"}));
  EXPECT_EQ(get(*rival, "k"), "three");
}

TEST_F(Contract, KeepsValuesByteForByte) {
  std::string previous;
  ASSERT_TRUE(cas(*registry_, {"k", std::nullopt, previous}));
  EXPECT_EQ(get(*registry_, "k"), "");
  for (const std::string& value :
       {std::string(R"('; DROP TABLE x; -- \ \x41 " %s $1 ?)"),
        std::string("gr\xC3\xBC\xC3\x9F\n\t "), std::string(8192, 'v')}) {
    ASSERT_TRUE(cas(*registry_, {"k", previous, value}));
    EXPECT_EQ(get(*registry_, "k"), value);
    previous = value;
  }
}

TEST_F(Contract, ReadsTheKeysAskedForOrAll) {
  Read hundred;
  for (int i = 0; i < 120; ++i) {
    const std::string key = "node-" + std::to_string(i);
    ASSERT_TRUE(cas(*registry_, {key, std::nullopt, "value of " + key}));
    if (i < 100) hundred.keys.push_back(key);
  }
  const Snapshot some = registry_->read({{"node-1", "absent", "node-119"}}, Deadline(20s)).value();
  EXPECT_EQ(some.rows, (decltype(some.rows){{"node-1", "value of node-1"},
                                            {"node-119", "value of node-119"}}));
  EXPECT_EQ(registry_->read(hundred, Deadline(20s))->rows.size(), 100U);
  EXPECT_EQ(registry_->read({{}, true}, Deadline(20s))->rows.size(), 120U);
}

TEST_F(Contract, NamespacesAndKeysAreSeparateEvenByCaseOrPrefix) {
  ASSERT_TRUE(cas(*registry_, {"k", std::nullopt, "ours"}));
  EXPECT_TRUE(cas(*registry_, {"K", std::nullopt, "upper"}));
  for (const std::string& name : {name_ + "0", "C" + name_.substr(1)}) {
    const auto other = connect(name);
    prepare(*other);
    EXPECT_TRUE(other->read({}, Deadline(20s))->rows.empty());
    EXPECT_TRUE(cas(*other, {"k", std::nullopt, "theirs"}));
  }
  EXPECT_EQ(registry_->read({}, Deadline(20s))->rows.size(), 2U);
  EXPECT_EQ(get(*registry_, "k"), "ours");
}

TEST_F(Contract, TellsItsClock) {
  const auto clock = registry_->read({{"k"}, true}, Deadline(20s))->store.clock;
  EXPECT_LT(std::chrono::abs(clock.value() - os::wall_now()), 5s);
  const auto at_write = registry_->cas({"k", std::nullopt, "v"}, Deadline(20s))->store.clock;
  EXPECT_LT(std::chrono::abs(at_write.value() - os::wall_now()), 5s);
}

TEST_F(Contract, EveryReadAndAppliedWriteTellsTheSameIncarnation) {
  const StoreState first = registry_->read({{"k"}}, Deadline(20s))->store;
  // Only a file system without birth times leaves a store with nothing to tell.
  if (!registry_->location().registry.starts_with("sqlite:")) {
    EXPECT_NE(first.incarnation, Incarnation{});
  }
  const auto other = connect(name_);
  prepare(*other);
  for (const StoreState& later :
       {registry_->cas({"k", std::nullopt, "1"}, Deadline(20s))->store,
        other->cas({"k", "1", "2"}, Deadline(20s))->store,
        other->read({{"k"}, true}, Deadline(20s))->store, other->read({}, Deadline(20s))->store}) {
    EXPECT_EQ(later.incarnation, first.incarnation);
    EXPECT_EQ(later.server, first.server);
  }
}

TEST_F(Contract, TheClockOfAWriteIsNoFurtherBehindThanItsStep) {
  std::optional<std::string> value;
  for (int i = 0; i < 8; ++i) {
    const auto before = std::chrono::floor<std::chrono::milliseconds>(os::wall_now());
    const Write write{"k", value, std::to_string(i)};
    const StoreState store = registry_->cas(write, Deadline(20s))->store;
    EXPECT_GE(store.clock.value() + store.clock_step, before);
    value = write.desired;
    if (store.clock_step > 0ms) break;
    std::this_thread::sleep_for(90ms);  // a clock of whole seconds would fall behind meanwhile
  }
}

TEST_F(Contract, PreparingAgainOrAtOnceLosesNothing) {
  ASSERT_TRUE(cas(*registry_, {"k", std::nullopt, "v"}));
  prepare(*registry_);
  EXPECT_EQ(get(*registry_, "k"), "v");
  race(8, name_ + "y", [](Registry& own, int /*index*/) { prepare(own); });
}

TEST_F(Contract, OfManyCreatorsExactlyOneWins) {
  for (int round = 0; round < 5; ++round) {
    const std::string key = "k" + std::to_string(round);
    std::atomic<int> winners = 0;
    std::atomic<int> winner = -1;
    race(16, name_, [&](Registry& own, int index) {
      if (!cas(own, {key, std::nullopt, std::to_string(index)})) return;
      ++winners;
      winner = index;
    });
    EXPECT_EQ(winners, 1);
    EXPECT_EQ(get(*registry_, key), std::to_string(winner));
  }
}

TEST_F(Contract, ManyWritersOnOneKeyLoseNoIncrement) {
  ASSERT_TRUE(cas(*registry_, {"k", std::nullopt, "0"}));
  race(16, name_, [](Registry& own, int /*index*/) {
    for (int done = 0; done < 10;) {
      const std::string seen = get(own, "k").value();
      if (cas(own, {"k", seen, std::to_string(std::stoi(seen) + 1)})) ++done;
    }
  });
  EXPECT_EQ(get(*registry_, "k"), "160");
}

}  // namespace
}  // namespace oncely
