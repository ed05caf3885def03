#include "admin/recover.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>
#include <utility>

#include "admin/floors.hpp"
#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "namespaces/finding.hpp"
#include "os/entropy.hpp"
#include "protocol/recovery.hpp"
#include "text/strings.hpp"

namespace oncely {
namespace {

class Recovery {
 public:
  Recovery(const RecoverRequest& request, Namespace space, Snapshot snapshot,
           const NamespaceLocation& location)
      : request_(request),
        space_(std::move(space)),
        clock_(traits_of(location).clock),
        snapshot_(std::move(snapshot)),
        result_{location} {}

  /// Writes in the order that protocol/recovery.hpp requires.
  Result<Recovered> run(Registry& registry) {
    const auto raise = [this](const CheckedRead& seen) {
      return recovered_floor(seen.floor, seen.space, seen.snapshot.store, clock_.now().wall,
                             request_.force, os::random_token);
    };
    const Floor floor = TRY(change_floor(registry, raise, request_.timeout));
    TRY(write_every_counter(registry, floor));
    TRY(write_every_node(registry));
    snapshot_ = TRY(read_patiently(registry, {}, request_.timeout));
    stamping_ = true;
    TRY(write_every_node(registry));
    return result_;
  }

 private:
  Result<void> write_every_counter(Registry& registry, const Floor& floor) {
    for (const auto& row : snapshot_.rows) {
      const auto name = counter_of(row.first);
      if (!name) continue;
      const auto counter = TRY(rewrite<Counter>(registry, row.first, [&](const Snapshot& seen) {
        return recovered_counter(seen, *name, space_, result_.location, floor, request_.force);
      }));
      if (!counter) result_.skipped.push_back(counter.error());
      if (counter && counter->frozen) result_.frozen.emplace_back(*name);
    }
    return {};
  }

  /// Uses several connections, because each write waits for a disk and perhaps for a quorum.
  Result<void> write_every_node(Registry& registry) {
    taken_ = 0;
    {
      std::vector<std::jthread> others(traits_of(result_.location).embedded ? 0 : 7);
      for (std::jthread& other : others) {
        other = std::jthread([this](const std::stop_token& stop) { assist(stop); });
      }
      while (const auto node = next_node()) {
        TRY(write_node(registry, *node));
        const std::uint64_t done = (stamping_ ? total() : 0) + std::min(taken_.load(), total());
        if (request_.on_progress) request_.on_progress(done, 2 * total());
      }
    }
    for (const std::uint32_t node : std::exchange(handed_back_, {})) {
      TRY(write_node(registry, node));
    }
    return {};
  }

  [[nodiscard]] std::uint64_t total() const {
    return std::uint64_t{space_.nodes.last} - space_.nodes.first + 1;
  }

  std::optional<std::uint32_t> next_node() {
    const std::uint64_t index = taken_++;
    if (index >= total()) return std::nullopt;
    return space_.nodes.first + static_cast<std::uint32_t>(index);
  }

  /// Writes nodes over a further connection, which the server may have no room for. If that fails,
  /// its node is handed back to the first connection, and the recovery goes on.
  void assist(const std::stop_token& stop) {
    std::optional<std::uint32_t> node;
    static_cast<void>(without_throwing([&]() -> Result<void> {
      const auto registry = TRY(request_.connect());
      const Deadline deadline(request_.timeout, [&] { return stop.stop_requested(); });
      TRY(registry->read({{std::string(Namespace::key)}}, deadline));
      while (!stop.stop_requested() && (node = next_node())) {
        TRY(write_node(*registry, *node));
        node.reset();
      }
      return {};
    }));
    const std::lock_guard lock(mutex_);
    if (node) handed_back_.push_back(*node);
  }

  Result<void> write_node(Registry& registry, std::uint32_t node) {
    const auto slot = TRY(rewrite<Slot>(registry, slot_key(node), [&](const Snapshot& seen) {
      return recovered_slot(seen, node, space_, result_.location, clock_.now().wall, stamping_);
    }));
    if (!stamping_) return {};
    const std::lock_guard lock(mutex_);
    if (slot) {
      ++result_.nodes;
      result_.first_free = std::min(result_.first_free, start_of(space_.layout, slot->mark));
    } else {
      result_.skipped.push_back(slot.error());
    }
    return {};
  }

  /// Replaces a record by what `change` makes of it. The outer Result fails if the registry does.
  /// The inner one holds the record as written, or the reason why `change` left it alone.
  template <typename Record>
  Result<Result<Record>> rewrite(Registry& registry, const std::string& key,
                                 const std::function<Result<Record>(const Snapshot&)>& change) {
    constexpr int attempts = 50;
    constexpr int attempts_in_doubt = 3;
    Snapshot fresh;
    for (int attempt = 0, doubts = 0; attempt < attempts; ++attempt) {
      if (attempt > 0) fresh = TRY(read_patiently(registry, {{key}}, request_.timeout));
      const Snapshot& seen = attempt > 0 ? fresh : snapshot_;
      const Result<Record> desired = change(seen);
      if (!desired) return desired;
      const auto written =
          registry.cas({key, seen.find(key), encode(*desired)}, Deadline(request_.timeout));
      if (written && written->applied) return desired;
      if (written) continue;
      const bool in_doubt = written.error().code() == ErrorCode::registry_unavailable;
      if (!in_doubt || ++doubts == attempts_in_doubt) return written.error();
    }
    return Error(
        ErrorCode::registry_unavailable,
        fmt::format("record {} of {} changed under each of {} attempts; stop its generators",
                    in_quotes(key), result_.location.describe(), attempts));
  }

  const RecoverRequest& request_;
  const Namespace space_;
  const os::ClockSource clock_;
  Snapshot snapshot_;
  bool stamping_ = false;
  std::atomic<std::uint64_t> taken_{0};

  std::mutex mutex_;  // It guards the members below.
  Recovered result_;
  std::vector<std::uint32_t> handed_back_;
};

}  // namespace

Result<Recovered> recover(const RecoverRequest& request) {
  const auto registry = TRY(request.connect());
  const NamespaceLocation& location = registry->location();
  const os::ClockSource& clock = traits_of(location).clock;
  Snapshot seen = TRY(read_patiently(*registry, {{std::string(Namespace::key)}}, request.timeout));
  const Namespace space = TRY(namespace_in(seen, location));
  const BootTime sent = clock.boot();
  seen = TRY(registry->read({{}, true}, Deadline(request.timeout)));
  if (!request.force) TRY(check_operators_clock(seen.store, space, location, sent, clock.now()));
  auto recovered = Recovery(request, space, std::move(seen), location).run(*registry);
  if (recovered) return recovered;
  return Error(
      recovered.error().code(),
      fmt::format("{}\n  the recovery is incomplete; run it again", recovered.error().what()));
}

}  // namespace oncely
