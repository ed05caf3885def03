// These checks test what every registry must do. Oncely's own back ends are tested by them too.

#include <oncely/registry.hpp>

#include <atomic>
#include <future>
#include <thread>

#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "os/entropy.hpp"
#include "registry/registry.hpp"
#include "text/strings.hpp"

namespace oncely {
namespace {

using namespace std::chrono_literals;
using Connection = std::unique_ptr<Registry>;
using Value = std::optional<std::string>;
using Rows = decltype(Snapshot::rows);

constexpr auto patience = 20s;

Result<void> require(bool kept, std::string otherwise) {
  return kept ? Result<void>() : Error(ErrorCode::registry_corrupt, std::move(otherwise));
}

std::string shown(const Value& value) { return value ? in_quotes(*value) : "no record"; }

Result<void> require_cas(Registry& registry, const Write& write, bool applied) {
  return require(TRY(registry.cas(write, Deadline(patience))).applied == applied,
                 "a write that expected " + shown(write.expected) + " was " +
                     (applied ? "refused" : "applied"));
}

Result<void> require_value(Registry& registry, const std::string& key, const Value& wanted) {
  const Value found = TRY(registry.read({{key}}, Deadline(patience))).find(key);
  return require(found == wanted, "a read gave " + shown(found) + " in place of " + shown(wanted));
}

Result<void> require_rows(Registry& registry, const Read& request, const Rows& wanted) {
  const Rows found = TRY(registry.read(request, Deadline(patience))).rows;
  return require(found == wanted, "a read gave " + std::to_string(found.size()) +
                                      " records, which are not the " +
                                      std::to_string(wanted.size()) + " that were written");
}

/// Each check gets a namespace of its own, with `ours` connected to it.
struct Trial {
  std::string_view url;
  std::string name = "contract-" + os::random_token();
  Connection ours{};

  Result<Connection> connect(const std::string& to) const {
    Connection registry = TRY(open_registry(url, to));
    TRY(registry->prepare(Deadline(patience)));
    return registry;
  }

  /// Runs `work(registry, index)` on 16 connections at the same moment.
  Result<void> race(const std::string& to,
                    const std::function<Result<void>(Registry&, int)>& work) const {
    std::vector<std::future<Result<void>>> racers;
    std::promise<void> start;  // After an early return, its destructor releases the racers.
    for (const auto started = start.get_future().share(); racers.size() < 16;) {
      auto racer = [&work, started, own = TRY(open_registry(url, to)), index = racers.size()] {
        started.wait();
        return work(*own, static_cast<int>(index));
      };
      racers.push_back(std::async(std::launch::async, std::move(racer)));
    }
    start.set_value();
    for (auto& racer : racers) TRY(racer.get());
    return {};
  }

  Result<void> reads_an_unprepared_namespace_as_empty() {
    const Connection other = TRY(open_registry(url, name + 'x'));
    TRY(require_rows(*other, {}, {}));
    TRY(require_rows(*other, {{"namespace", "node-0"}}, {}));
    return require_cas(*other, {"node-0", "old", "new"}, false);
  }

  Result<void> creates_only_what_is_absent() {
    TRY(require_cas(*ours, {"k", {}, "one"}, true));
    TRY(require_cas(*ours, {"k", {}, "two"}, false));
    return require_value(*ours, "k", "one");
  }

  Result<void> replaces_only_the_exact_value() {
    TRY(require_cas(*ours, {"k", "one", "two"}, false));
    TRY(require_cas(*ours, {"k", {}, "one"}, true));
    for (const char* wrong : {"ONE", "one ", "on", "", "\xC3\xB3ne"}) {
      TRY(require_cas(*ours, {"k", wrong, "two"}, false));
    }
    TRY(require_cas(*ours, {"k", "one", "one"}, true));
    TRY(require_cas(*ours, {"k", "one", "two"}, true));
    return require_value(*ours, "k", "two");
  }

  Result<void> compares_with_the_store() {
    const Connection rival = TRY(connect(name));
    TRY(require_cas(*ours, {"k", {}, "one"}, true));
    TRY(require_cas(*rival, {"k", "one", "two"}, true));
    TRY(require_cas(*ours, {"k", "one", "three"}, false));
    TRY(require_cas(*rival, {"k", "two", "one"}, true));
    TRY(require_cas(*ours, {"k", "one", "three"}, true));
    return require_value(*rival, "k", "three");
  }

  Result<void> keeps_values() {
    Value previous;
    for (const std::string& value :
         {std::string(), std::string(R"('; DROP TABLE x; -- \ \x41 " %s $1 ?)"),
          std::string("gr\xC3\xBC\xC3\x9F\n\t "), std::string(8192, 'v')}) {
      TRY(require_cas(*ours, {"k", previous, value}, true));
      TRY(require_value(*ours, "k", value));
      previous = value;
    }
    return {};
  }

  Result<void> reads_what_is_asked_for() {
    Rows rows;
    Read hundred;
    for (int i = 0; i < 120; ++i) {
      if (i == 100) TRY(require_rows(*ours, hundred, rows));
      const std::string key = "node-" + std::to_string(i);
      TRY(require_cas(*ours, {key, {}, rows[key] = "value of " + key}, true));
      if (i < 100) hundred.keys.push_back(key);
    }
    TRY(require_rows(*ours, {{"node-1", "absent", "node-119"}},
                     {*rows.find("node-1"), *rows.find("node-119")}));
    return require_rows(*ours, {{}, true}, rows);
  }

  Result<void> keeps_names_apart() {
    TRY(require_cas(*ours, {"k", {}, "ours"}, true));
    TRY(require_cas(*ours, {"K", {}, "upper"}, true));
    for (const std::string& similar : {name + '0', 'C' + name.substr(1)}) {
      const Connection other = TRY(connect(similar));
      TRY(require_rows(*other, {}, {}));
      TRY(require_cas(*other, {"k", {}, "theirs"}, true));
    }
    return require_rows(*ours, {}, {{"k", "ours"}, {"K", "upper"}});
  }

  Result<void> tells_its_clock() {
    const os::ClockSource& here = traits_of(ours->location()).clock;
    const auto near = [&here](const StoreState& store) {
      return require(store.clock && std::chrono::abs(*store.clock - here.now().wall) < 5s,
                     "a reply had no clock, or one that is 5s or more from this host's");
    };
    const StoreState read = TRY(ours->read({{"k"}, true}, Deadline(patience))).store;
    TRY(near(read));
    // A clock that only counts whole seconds falls behind during these writes.
    std::vector<WallTime> readings;
    for (int i = 0; i < 4; ++i) {
      const Write write{"k" + std::to_string(i), {}, "v"};
      const StoreState store = TRY(ours->cas(write, Deadline(patience))).store;
      TRY(near(store));
      if (store.clock_step > 0ms) break;
      TRY(require(i == 0 || *store.clock >= readings.back() + 80ms,
                  "the clock of a write stood still, and clock_step does not say so"));
      readings.push_back(*store.clock);
      here.sleep(90ms);
    }
    return {};
  }

  Result<void> tells_one_incarnation() {
    const StoreState first = TRY(ours->read({{"k"}}, Deadline(patience))).store;
    const Connection other = TRY(connect(name));
    std::vector<StoreState> later;
    later.push_back(TRY(ours->cas({"k", {}, "1"}, Deadline(patience))).store);
    later.push_back(TRY(other->cas({"k", "1", "2"}, Deadline(patience))).store);
    later.push_back(TRY(other->read({{"k"}, true}, Deadline(patience))).store);
    later.push_back(TRY(other->read({}, Deadline(patience))).store);
    for (const StoreState& store : later) {
      TRY(require(store.incarnation == first.incarnation && store.server == first.server,
                  "two replies showed different incarnations or servers"));
    }
    return {};
  }

  Result<void> prepares_again() {
    TRY(require_cas(*ours, {"k", {}, "v"}, true));
    TRY(ours->prepare(Deadline(patience)));
    TRY(require_value(*ours, "k", "v"));
    return race(name + 'y', [](Registry& own, int) { return own.prepare(Deadline(patience)); });
  }

  Result<void> lets_one_creator_win() {
    for (const char* key : {"k0", "k1", "k2", "k3", "k4"}) {
      std::atomic<int> winners = 0;
      std::atomic<int> winner = -1;
      const auto create = [&](Registry& own, int index) -> Result<void> {
        if (!TRY(own.cas({key, {}, std::to_string(index)}, Deadline(patience))).applied) return {};
        ++winners;
        winner = index;
        return {};
      };
      TRY(race(name, create));
      TRY(require(winners == 1, std::to_string(winners) + " clients created the same record"));
      TRY(require_value(*ours, key, std::to_string(winner)));
    }
    return {};
  }

  Result<void> loses_no_increment() {
    TRY(require_cas(*ours, {"k", {}, ""}, true));
    const auto add_ten = [](Registry& own, int) -> Result<void> {
      // Only the other clients' 150 writes can make one of ours fail, unless a read was stale.
      for (int done = 0, tries = 0; done < 10; ++tries) {
        TRY(require(tries < 1000, "a client's writes were refused a thousand times"));
        const Deadline deadline(patience);
        const Value seen = TRY(own.read({{"k"}}, deadline)).find("k");
        if (TRY(own.cas({"k", seen, seen.value_or("") + '+'}, deadline)).applied) ++done;
      }
      return {};
    };
    TRY(race(name, add_ten));
    const Value last = TRY(ours->read({{"k"}}, Deadline(patience))).find("k");
    const std::size_t kept = last.value_or("").size();
    return require(kept == 160, std::to_string(kept) + " of 160 applied writes were kept");
  }
};

constexpr std::pair<const char*, Result<void> (Trial::*)()> promises[] = {
    {"a namespace that was never prepared reads as empty",
     &Trial::reads_an_unprepared_namespace_as_empty},
    {"a record is created only if it is absent", &Trial::creates_only_what_is_absent},
    {"a record is replaced only if it has the exact value", &Trial::replaces_only_the_exact_value},
    {"a write compares with the store, and not with a cache", &Trial::compares_with_the_store},
    {"values are kept byte for byte", &Trial::keeps_values},
    {"a read gives the keys asked for, or all", &Trial::reads_what_is_asked_for},
    {"names that differ in case or length stay apart", &Trial::keeps_names_apart},
    {"the store tells its clock", &Trial::tells_its_clock},
    {"every reply tells the same incarnation", &Trial::tells_one_incarnation},
    {"preparing again, or at the same time, loses nothing", &Trial::prepares_again},
    {"of many clients that create a record, exactly one wins", &Trial::lets_one_creator_win},
    {"many clients that write one record lose no write", &Trial::loses_no_increment},
};

}  // namespace

std::vector<std::string> check_registry(std::string_view url) {
  std::vector<std::string> broken;
  for (const auto& promise : promises) {
    Trial trial{url};
    const auto kept = without_throwing([&]() -> Result<void> {
      trial.ours = TRY(trial.connect(trial.name));
      return (trial.*promise.second)();
    });
    if (!trial.ours) return {"the registry can be opened: " + std::string(kept.error().what())};
    if (!kept) broken.push_back(std::string(promise.first) + ": " + kept.error().what());
  }
  return broken;
}

}  // namespace oncely
