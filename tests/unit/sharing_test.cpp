// What the generators of one process share: threads, connections and the starts of their searches.

#include <sys/stat.h>

#include <atomic>
#include <deque>
#include <fstream>
#include <latch>
#include <set>
#include <thread>

#include "admin/counters.hpp"
#include "os/clocks.hpp"
#include "registry/shared_registry.hpp"
#include "unit/support.hpp"

namespace oncely {
namespace {

using Threads = os::SharedThreads;

bool soon(const std::function<bool()>& condition) {
  for (int looks = 0; looks < 3000 && !condition(); ++looks) std::this_thread::sleep_for(10ms);
  return condition();
}

/// Jobs that each take one turn. The destructor waits until all have finished.
class Jobs {
 public:
  explicit Jobs(std::size_t at_once) : threads_(at_once) {}
  ~Jobs() {
    EXPECT_TRUE(soon([this] { return finished_ == jobs_.size(); }));
  }

  void add(const std::function<void()>& work) {
    Threads::Job& job = jobs_.emplace_back();
    job.take_turn = [work] {
      work();
      return std::nullopt;
    };
    job.finished = [this] { ++finished_; };
    threads_.add(job);
  }

 private:
  std::atomic<std::size_t> finished_ = 0;
  std::deque<Threads::Job> jobs_;
  Threads threads_;
};

TEST(SharedThreads, HungTurnsHoldUpNoOtherUpToTheLimitOfThreads) {
  std::latch mended(1);
  std::atomic<std::size_t> begun = 0;
  Jobs jobs(8);
  for (std::size_t i = 0; i < Threads::most_threads + 3; ++i) {
    jobs.add([&] {
      ++begun;
      mended.wait();
    });
  }
  EXPECT_TRUE(soon([&] { return begun == Threads::most_threads; }));
  std::this_thread::sleep_for(3 * Threads::hung_after);
  EXPECT_EQ(begun, Threads::most_threads);
  mended.count_down();
}

TEST(SharedThreads, ARenewalGoesBeforeTheClaimsThatWait) {
  Threads::Job renewal;
  std::atomic<int> claims = 0;
  std::atomic<int> turns = 0;
  std::atomic<int> claims_before_it = -1;
  std::latch all_added(1);
  std::deque<Threads::Job> waiting(200);
  Threads threads(1);
  renewal.finished = [] {};
  renewal.take_turn = [&]() -> std::optional<Threads::Turn> {
    if (++turns == 1) return Threads::Turn{BootTime::max(), true};
    claims_before_it = claims.load();
    return std::nullopt;
  };
  threads.add(renewal);
  EXPECT_TRUE(soon([&] { return turns == 1; }));
  for (Threads::Job& job : waiting) {
    job.finished = [] {};
    job.take_turn = [&] {
      all_added.wait();
      std::this_thread::sleep_for(1ms);
      ++claims;
      return std::nullopt;
    };
    threads.add(job);
  }
  threads.wake(renewal);
  all_added.count_down();
  EXPECT_TRUE(soon([&] { return claims_before_it >= 0; }));
  EXPECT_LT(claims_before_it, 100);
}

TEST(Sharing, AHandlerThatHangsStopsNoOtherGeneratorsRenewals) {
  NamespaceSettings request;
  request.lease = 1500ms;
  const TestRegistry registry(request);
  std::latch mended(1);
  std::atomic<bool> hangs = false;
  SnowflakeOptions options;
  options.on_event = [&](const Event& event) {
    if (event.kind == EventKind::renewed && !hangs.exchange(true)) mended.wait();
  };
  const auto stuck = Snowflake::open(registry.url(), options);
  const auto other = Snowflake::open(registry.url());
  EXPECT_TRUE(soon([&] { return hangs.load(); }));
  const std::uint64_t before = other.stats().renewals;
  EXPECT_TRUE(soon([&] { return other.stats().renewals >= before + 2; }));
  mended.count_down();
}

TEST(Sharing, CountersInConstantDemandKeepOutNoClaim) {
  const TestRegistry registry;
  std::deque<Tickets> counters;
  std::vector<std::jthread> threads;
  for (const char* name : {"a", "b", "c", "d", "e", "f", "g", "h"}) {
    init_counter(*registry.connect(), name, {}, 5s).value();
    counters.push_back(Tickets::open(registry.url(), name, {.block = 1}));
  }
  threads.reserve(16);
  for (std::size_t i = 0; i < 16; ++i) {
    threads.emplace_back([&tickets = counters[i % 8]](const std::stop_token& stop) {
      while (!stop.stop_requested()) static_cast<void>(tickets.try_next_for(1s));
    });
  }
  EXPECT_TRUE(soon([&] { return counters.back().stats().issued > 10; }));
  EXPECT_TRUE(Snowflake::try_open(registry.url(), {.start_timeout = 0s}));
}

TEST(Sharing, GeneratorsThatStartAtOnceRaceForNoNode) {
  const TestRegistry registry;
  auto early = Snowflake::open(registry.url());
  const auto pool = SnowflakePool::open(registry.url(), 40);
  std::set<std::uint32_t> nodes;
  for (const Snowflake& one : pool.generators()) {
    nodes.insert(one.stats().node.value());
    EXPECT_EQ(one.stats().registry_writes, 1U + one.stats().renewals);
  }
  EXPECT_EQ(nodes.size(), 40U);
  EXPECT_EQ(*nodes.rbegin(), 40U);
  early.close();
  std::this_thread::sleep_for(5ms);
  EXPECT_EQ(Snowflake::open(registry.url()).stats().node, 0U);
}

std::string key_of(const std::string& url, const char* name = "default") {
  return locate_registry(url, name).value().sharing_key;
}

TEST(Sharing, OnlyTheSameServerLoginAndNamespaceShare) {
  const TestRegistry registry;
  const auto shared = [&](const char* name) {
    return SharedRegistry::open(locate_registry(registry.url(), name).value()).value();
  };
  const auto first = shared("default");
  EXPECT_EQ(shared("default"), first);
  EXPECT_NE(shared("other"), first);
  in_child([&] {
    EXPECT_NE(shared("default"), first);
    const std::string before = key_of("postgresql:///ids");
    setenv("PGHOST", "elsewhere", 1);
    EXPECT_NE(key_of("postgresql:///ids"), before);
    return "";
  });

  const std::string file = registry.url().substr(std::string_view("sqlite:").size()) + ".password";
  const std::string url = "etcd://me@127.0.0.1:1?password_file=" + file;
  std::ofstream(file) << "old";
  const std::string before = key_of(url);
  EXPECT_EQ(key_of(url), before);
  std::filesystem::last_write_time(file, std::filesystem::last_write_time(file) + 1s);
  EXPECT_NE(key_of(url), before);
  std::filesystem::remove(file);
  ASSERT_EQ(mkfifo(file.c_str(), 0600), 0);
  EXPECT_EQ(key_of(url), "");
}

/// A connection that says which one it is. It fails while `failing` has its number.
class Numbered final : public Registry {
 public:
  struct World {
    int made = 0;
    int alive = 0;
    std::set<int> failing;
    std::function<void()> during_call;
  };

  Numbered(NamespaceLocation location, World& world)
      : Registry(std::move(location)), world_(world), number_(++world.made) {
    ++world_.alive;
  }
  ~Numbered() override { --world_.alive; }

  Result<Snapshot> read(const Read& /*request*/, const Deadline& /*deadline*/) override {
    if (world_.during_call) std::exchange(world_.during_call, {})();
    if (world_.failing.contains(number_)) return Error(ErrorCode::registry_unavailable, "no");
    return Snapshot{{}, {.server = std::to_string(number_)}};
  }
  Result<Written> cas(const Write& /*request*/, const Deadline& /*deadline*/) override {
    return Written{};
  }

 private:
  World& world_;
  int number_;
};

std::shared_ptr<SharedRegistry> open_numbered(const std::string& url, Numbered::World& world) {
  const RegistryFactory factory = [&world](std::string_view, NamespaceLocation location) {
    return std::unique_ptr<Registry>(std::make_unique<Numbered>(std::move(location), world));
  };
  return SharedRegistry::open({url, {url, "a"}, factory}).value();
}

TEST(SharedRegistry, ACallNeverWaitsForAnotherAndSpareConnectionsGo) {
  Numbered::World world;
  const auto shared = open_numbered("test://", world);
  const auto call = [&] {
    const auto answer = shared->read({{"node-0"}}, Deadline(1s));
    return answer ? answer->store.server : "failed";
  };
  world.failing = {1};
  EXPECT_EQ(call(), "failed");
  world.failing = {2};
  EXPECT_EQ(call(), "1") << "the only connection is kept after a failure";
  world.during_call = [&] {
    EXPECT_EQ(call(), "failed");
    EXPECT_EQ(world.alive, 1) << "a further one that never worked is not";
    EXPECT_EQ(call(), "3");
  };
  EXPECT_EQ(call(), "1");
  EXPECT_EQ(world.alive, 2);
  std::this_thread::sleep_for(SharedRegistry::longest_idle);
  EXPECT_EQ(call(), "1");
  EXPECT_EQ(world.alive, 1);
}

TEST(SharedRegistry, NoFurtherConnectionIsOpenedOnceItWouldGoElsewhere) {
  in_child([] {
    Numbered::World world;
    const auto shared = open_numbered("postgresql:///ids", world);
    const auto call = [&] { return shared->read({{"node-0"}}, Deadline(60ms)); };
    setenv("PGHOST", "elsewhere", 1);
    world.during_call = [&] { EXPECT_TRUE(fails(call(), ErrorCode::registry_unavailable)); };
    EXPECT_TRUE(call());
    EXPECT_EQ(world.made, 1);
    return "";
  });
}

TEST(SharedRegistry, UntilOneConnectionHasWorkedNoneForgetsWhichServerToTryNext) {
  Numbered::World world;
  world.failing = {1, 2};
  const auto shared = open_numbered("test://", world);
  const auto call = [&] { return shared->read({{"node-0"}}, Deadline(1s)); };
  world.during_call = [&] { EXPECT_FALSE(call()); };
  EXPECT_FALSE(call());
  EXPECT_EQ(world.alive, 2);
}

}  // namespace
}  // namespace oncely
