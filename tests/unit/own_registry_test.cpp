// A store that a user adds through the public interface, and the conformance check on it.

#include <oncely/admin.hpp>
#include <oncely/registry.hpp>

#include <mutex>
#include <thread>

#include "unit/support.hpp"

namespace oncely {
namespace {

/// The URL `flawed://FLAW` opens a store with that one flaw, and `flawed://none` a sound one.
class FlawedStore final : public Registry {
 public:
  FlawedStore(std::string_view url, NamespaceLocation location)
      : Registry(std::move(location)), flaw_(url.substr(url.find("://") + 3)) {}

  Result<Snapshot> read(const Read& request, const Deadline& /*deadline*/) override {
    const std::lock_guard lock(mutex);
    Snapshot snapshot{rows(), state()};
    if (request.keys.empty() && flaw_ == "pages" && snapshot.rows.size() > 100) {
      snapshot.rows.erase(snapshot.rows.begin());
    }
    std::erase_if(snapshot.rows, [&](const auto& row) {
      return !request.keys.empty() && std::ranges::count(request.keys, row.first) == 0;
    });
    return snapshot;
  }

  Result<Written> cas(const Write& request, const Deadline& /*deadline*/) override {
    if (flaw_ == "throws") throw std::runtime_error("the client library threw");
    std::unique_lock lock(mutex);
    std::optional<std::string> found = Snapshot{rows(), {}}.find(request.key);
    if (flaw_ == "caches" && cache_.contains(request.key)) found = cache_[request.key];
    const bool padded = flaw_ == "pads" && found && *found + ' ' == request.expected;
    const bool upsert = flaw_ == "upserts" && !request.expected;
    if (found != request.expected && !padded && !upsert) return Written{};
    if (flaw_ == "races") {
      lock.unlock();
      std::this_thread::sleep_for(2ms);
      lock.lock();
    }
    rows()[request.key] = cache_[request.key] =
        request.desired.substr(0, flaw_ == "truncates" ? 255 : std::string::npos);
    if (flaw_ == "sibling" && request.key == "counter-orders" && request.expected) server += '+';
    return Written{true, state()};
  }

  std::optional<Usage> usage(const Deadline& /*deadline*/) override {
    throw std::runtime_error("the quota cannot be read");
  }

  static inline std::mutex mutex;
  static inline std::string primary = "a";
  static inline std::string server;

 private:
  decltype(Snapshot::rows)& rows() {
    static std::map<std::string, decltype(Snapshot::rows)> all;
    std::string name = location().name;
    if (flaw_ == "folds-case") name[0] = static_cast<char>(std::tolower(name[0]));
    return all[flaw_ + '/' + name];
  }

  StoreState state() {
    StoreState state{os::wall_now(), {.primary = primary}, server};
    if (flaw_ == "no-clock") state.clock.reset();
    if (flaw_ == "seconds") state.clock = std::chrono::floor<std::chrono::seconds>(*state.clock);
    if (flaw_ == "restless") state.server = std::to_string(++replies_);
    return state;
  }

  std::string flaw_;
  std::map<std::string, std::string> cache_;
  int replies_ = 0;
};

Result<std::unique_ptr<Registry>> open_flawed(std::string_view url, NamespaceLocation location) {
  if (url == "flawed://null") return std::unique_ptr<Registry>();
  if (url.ends_with("://")) return Error(ErrorCode::invalid_argument, "name a flaw");
  return std::unique_ptr<Registry>(std::make_unique<FlawedStore>(url, std::move(location)));
}

class OwnRegistry : public testing::Test {
  const bool added_ = [] {
    static const bool added = add_registry_scheme("flawed", open_flawed).has_value();
    return added;
  }();

  void SetUp() override { ASSERT_TRUE(added_); }
};

TEST_F(OwnRegistry, ASoundStorePassesTheCheck) {
  EXPECT_EQ(check_registry("flawed://none"), std::vector<std::string>());
}

TEST_F(OwnRegistry, TheCheckNamesEachFlaw) {
  for (const auto& [flaw, words] :
       std::map<std::string, std::string>{{"pages", "a read gave 119 records"},
                                          {"caches", "not with a cache"},
                                          {"pads", R"(a write that expected "one " was applied)"},
                                          {"upserts", "created only if it is absent"},
                                          {"races", "lose no write"},
                                          {"truncates", "byte for byte"},
                                          {"folds-case", "stay apart"},
                                          {"no-clock", "a reply had no clock"},
                                          {"seconds", "clock_step"},
                                          {"restless", "the same incarnation"},
                                          {"throws", "the client library threw"},
                                          {"null", "returned a null Registry"},
                                          {"", "name a flaw"}}) {
    const std::string report = testing::PrintToString(check_registry("flawed://" + flaw));
    EXPECT_NE(report.find(testing::PrintToString(words).substr(1, words.size())), std::string::npos)
        << flaw << ": " << report;
  }
}

TEST_F(OwnRegistry, GeneratorsRunOnItAndNoticeItsPromotion) {
  const char* url = "flawed://user:secret@none";
  const auto missing = Snowflake::try_open(url);
  EXPECT_TRUE(fails(missing, ErrorCode::namespace_missing, "flawed://user:***@none"));
  const Admin admin(url);
  admin.create_namespace();
  admin.create_counter("orders");
  auto first = Snowflake::open(url);
  auto second = Snowflake::open(url);
  EXPECT_NE(Layout().decompose(first.next()).node(), Layout().decompose(second.next()).node());
  EXPECT_EQ(Tickets::open(url, "orders").next(), Ticket(1));
  {
    const std::lock_guard lock(FlawedStore::mutex);
    FlawedStore::primary += '+';
  }
  EXPECT_TRUE(fails(Snowflake::try_open(url, {.start_timeout = 0ms}), ErrorCode::no_free_node,
                    "may have lost writes"));
  EXPECT_TRUE(fails(Tickets::try_open(url, "orders"), ErrorCode::counter_frozen));
}

TEST_F(OwnRegistry, AnExceptionFromUsageDoesNotEndTheRenewals) {
  const char* url = "flawed://usage";
  Admin(url).create_namespace({.lease = 500ms});
  const auto ids = Snowflake::open(url);
  for (const Deadline deadline(60s); ids.stats().renewals == 0; std::this_thread::sleep_for(10ms)) {
    ASSERT_FALSE(deadline.passed());
  }
}

TEST_F(OwnRegistry, AChangeOfACounterThatLandsOnAnotherServerFreezesIt) {
  const Admin admin("flawed://sibling");
  admin.create_namespace();
  admin.create_counter("orders");
  EXPECT_TRUE(
      fails(admin.try_raise_counter("orders", 10), ErrorCode::counter_frozen, "failed over"));
  EXPECT_TRUE(admin.status().counters.at(0).frozen);
}

TEST_F(OwnRegistry, ASchemeIsAddedOnceAndMustBeAPlainWord) {
  EXPECT_TRUE(
      fails(add_registry_scheme("flawed", open_flawed), ErrorCode::invalid_argument, "once"));
  for (const char* scheme : {"", "My", "a://", "a b"}) {
    EXPECT_TRUE(fails(add_registry_scheme(scheme, open_flawed), ErrorCode::invalid_argument));
  }
  EXPECT_TRUE(fails(add_registry_scheme("empty", {}), ErrorCode::invalid_argument));
  EXPECT_TRUE(fails(Snowflake::try_open("flawd://x"), ErrorCode::invalid_argument, "flawed://..."));
}

}  // namespace
}  // namespace oncely
