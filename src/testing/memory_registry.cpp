#include <oncely/testing.hpp>

#include <unistd.h>

#include <atomic>
#include <mutex>

#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "registry/backends.hpp"
#include "registry/neighbours.hpp"

namespace oncely {

struct MemoryRegistry::Store {
  const pid_t owner = getpid();
  std::atomic<bool> reachable{true};
  std::mutex mutex;
  std::map<std::string, decltype(Snapshot::rows)> namespaces;
};

class MemoryRegistry::Connection final : public Registry {
 public:
  Connection(std::shared_ptr<Store> store, NamespaceLocation location)
      : Registry(std::move(location)), store_(std::move(store)) {}

  Result<Snapshot> read(const Read& request, const Deadline& /*deadline*/) override {
    const auto lock = TRY(reach());
    const auto& rows = store_->namespaces[location().name];
    Snapshot snapshot{{}, state()};
    if (request.keys.empty()) snapshot.rows = rows;
    for (const std::string& key : request.keys) {
      if (const auto row = rows.find(key); row != rows.end()) snapshot.rows.insert(*row);
    }
    return snapshot;
  }

  Result<Written> cas(const Write& request, const Deadline& /*deadline*/) override {
    const auto lock = TRY(reach());
    auto& rows = store_->namespaces[location().name];
    const auto row = rows.find(request.key);
    const bool matches = row == rows.end() ? !request.expected : row->second == request.expected;
    if (matches) rows[request.key] = request.desired;
    return Written{matches, state()};
  }

  Result<Neighbours> read_neighbours(std::string_view key, const Deadline& /*deadline*/) override {
    const auto lock = TRY(reach());
    Neighbours found;
    for (const auto& [name, rows] : store_->namespaces) {
      const auto row = rows.find(key);
      if (row != rows.end() && name != location().name) found[name] = row->second;
      if (found.size() == most_neighbours) break;
    }
    return found;
  }

 private:
  Result<std::unique_lock<std::mutex>> reach() const {
    if (getpid() != store_->owner) {
      return bad_argument("a forked child cannot use its parent's MemoryRegistry; use sqlite:PATH");
    }
    if (store_->reachable) return std::unique_lock(store_->mutex);
    return Error(ErrorCode::registry_unavailable, location().registry + " was made unreachable");
  }

  [[nodiscard]] StoreState state() const { return {traits_of(location()).clock.now().wall}; }

  std::shared_ptr<Store> store_;
};

MemoryRegistry::MemoryRegistry() : MemoryRegistry(std::shared_ptr<detail::ManualTime>()) {}

MemoryRegistry::MemoryRegistry(const ManualClock& clock) : MemoryRegistry(clock.time_) {}

MemoryRegistry::MemoryRegistry(std::shared_ptr<detail::ManualTime> time)
    : store_(std::make_shared<Store>()) {
  static constinit std::atomic<std::uint64_t> count{0};
  // No user's scheme has a dot, so none can capture this URL.
  url_ = "oncely.memory://" + std::to_string(++count) + '/';
  const auto open = [store = store_](std::string_view /*url*/, NamespaceLocation location) {
    return Opened(std::make_unique<Connection>(store, std::move(location)));
  };
  add_backend(
      {.prefixes = {url_},
       .open = open,
       .locate = nullptr,
       .traits = {.embedded = true, .creates_namespaces = true, .clock = {std::move(time)}}})
      .value();
}

MemoryRegistry::~MemoryRegistry() { remove_backend(url_); }

void MemoryRegistry::set_reachable(bool reachable) noexcept { store_->reachable = reachable; }

}  // namespace oncely
