#include "sim/recovery.hpp"

#include <algorithm>

#include "admin/recover.hpp"

namespace oncely::sim {
namespace {

WallTime operators_clock;
Dice operators_dice(0);

class Connection final : public Registry {
 public:
  // On an embedded store, recovery starts no threads.
  explicit Connection(Store& store)
      : Registry(
            {"local", "default",
             std::make_shared<detail::RegistryTraits>(detail::RegistryTraits{.embedded = true})}),
        store_(store) {}

  Result<Snapshot> read(const Read& request, const Deadline& deadline) override {
    return store_.read(request, deadline);
  }
  Result<Written> cas(const Write& request, const Deadline& deadline) override {
    return store_.cas(request, deadline);
  }

 private:
  Store& store_;
};

}  // namespace

void reset_operator() {
  operators_clock = World::origin;
  operators_dice = Dice(0);
}

void run_recover(Store& store, WallTime clock) {
  operators_clock = clock;
  recover({[&store] {
    return std::unique_ptr<Registry>(std::make_unique<Connection>(store));
  }}).value();
}

}  // namespace oncely::sim

/// The operator's commands read the clocks themselves, so the linker sends them here (`--wrap`).
extern "C" int __wrap_clock_gettime(clockid_t clock, timespec* time) {
  const auto wall = oncely::sim::operators_clock.time_since_epoch().count();
  *time = clock == CLOCK_REALTIME ? timespec{wall / 1000, wall % 1000 * 1'000'000} : timespec{};
  return 0;
}

/// And they draw tokens, which must be the same whenever a seed is replayed.
extern "C" ssize_t __wrap_getrandom(void* bytes, std::size_t size, unsigned int /*flags*/) {
  std::generate_n(static_cast<std::uint8_t*>(bytes), size,
                  [] { return static_cast<std::uint8_t>(oncely::sim::operators_dice.next()); });
  return static_cast<ssize_t>(size);
}
