#include "admin/recover.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>
#include <utility>

#include "admin/floors.hpp"
#include "diagnostics/reporting.hpp"
#include "namespaces/finding.hpp"
#include "os/entropy.hpp"
#include "protocol/clock_check.hpp"
#include "protocol/counter.hpp"
#include "protocol/record_reader.hpp"
#include "text/strings.hpp"

namespace oncely {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

/// What can still be believed of a slot that is corrupt, or left from an earlier namespace. The
/// latter's mark may count the ticks of another layout, and would then bar the node for years.
Slot salvage(std::string_view bytes, const Namespace& space, WallTime now) {
  RecordReader record(bytes);
  const WallTime furthest =
      now + Namespace::longest_lease + Namespace::largest_drift + 3 * clock_tolerance;
  const auto most = static_cast<std::int64_t>(tick_from(space.layout, furthest).count);
  return {space.identity,
          Tick{static_cast<std::uint64_t>(record.number("mark", 0, most))},
          record.number("writes", 0, RecordReader::largest - 1),
          WallTime(milliseconds(record.number("recovered_ms", 0, RecordReader::largest - 1))),
          {}};
}

class Recovery {
 public:
  Recovery(const RecoverRequest& request, Namespace space, Snapshot snapshot,
           NamespaceLocation location)
      : request_(request),
        space_(std::move(space)),
        snapshot_(std::move(snapshot)),
        result_{std::move(location)} {}

  /// A counter with a ceiling jumps to it instead, if the registry's clock can be believed. Its
  /// record must change all the same, or a write that was made before the restore could still
  /// match.
  void freeze_counters(Registry& registry, const Floor& floor) {
    for (const auto& row : snapshot_.rows) {
      const auto name = counter_of(row.first);
      if (!name) continue;
      bool frozen = false;
      const auto freeze = [&](const Snapshot& seen) -> Result<std::string> {
        const auto bytes = seen.find(row.first);
        auto counter = bytes ? decode_counter(*bytes, *name, result_.location)
                             : counter_in(seen, *name, space_, result_.location);
        if (!counter) return counter.error();
        *counter = after_loss(*counter, *name, floor, {});
        frozen = counter->frozen = counter->frozen || request_.force;
        ++counter->writes;
        return encode(*counter);
      };
      if (const auto refusal = rewrite(registry, row.first, freeze)) {
        result_.skipped.push_back(*refusal);
      } else if (frozen) {
        result_.frozen.emplace_back(*name);
      }
    }
  }

  /// A stamp sends a running holder off to claim another node. So every mark is raised before any
  /// slot is stamped, or that holder could take a node whose mark is still too low.
  Recovered quarantine_nodes(Registry& registry) {
    write_every_node(registry);
    snapshot_ = read_patiently(registry, {}, request_.timeout).value();
    stamping_ = true;
    write_every_node(registry);
    return result_;
  }

 private:
  /// Over several connections, since each write waits for a disk and perhaps for a quorum.
  void write_every_node(Registry& registry) {
    taken_ = 0;
    const std::string& url = result_.location.registry;
    const int more = url == "local" || url.starts_with("sqlite:") ? 0 : 7;  // a file has one writer
    {
      std::vector<std::jthread> others;
      others.reserve(static_cast<std::size_t>(more));
      for (int i = 0; i < more; ++i) {
        others.emplace_back([this](const std::stop_token& stop) { assist(stop); });
      }
      while (const auto node = next_node()) {
        quarantine(registry, *node);
        const std::uint64_t done = (stamping_ ? total() : 0) + std::min(taken_.load(), total());
        if (request_.on_progress) request_.on_progress(done, 2 * total());
      }
    }
    for (const std::uint32_t node : std::exchange(handed_back_, {})) quarantine(registry, node);
  }

  [[nodiscard]] std::uint64_t total() const {
    return std::uint64_t{space_.nodes.last} - space_.nodes.first + 1;
  }

  std::optional<std::uint32_t> next_node() {
    const std::uint64_t index = taken_++;
    if (index >= total()) return std::nullopt;
    return space_.nodes.first + static_cast<std::uint32_t>(index);
  }

  /// A further connection may be one too many for the server, so its failure is not the run's.
  void assist(const std::stop_token& stop) {
    std::optional<std::uint32_t> node;
    static_cast<void>(without_throwing([&]() -> Result<Stop> {
      const auto registry = request_.connect();
      const Deadline deadline(request_.timeout, [&] { return stop.stop_requested(); });
      if (!registry->read({{std::string(Namespace::key)}}, deadline)) return Stop{};
      while (!stop.stop_requested() && (node = next_node())) {
        quarantine(*registry, *node);
        node.reset();
      }
      return Stop{};
    }));
    const std::lock_guard lock(mutex_);
    if (node) handed_back_.push_back(*node);
  }

  void quarantine(Registry& registry, std::uint32_t node) {
    const std::string key = slot_key(node);
    Tick mark;
    const auto raise = [&](const Snapshot& seen) -> Result<std::string> {
      const auto old = slot_in(seen, node, space_, result_.location);
      if (!old && old.error().code() == ErrorCode::format_too_new) return old.error();
      // Afresh for each write: a holder may have renewed since the run began.
      const WallTime now = os::wall_now();
      Slot slot = old ? *old : salvage(seen.find(key).value(), space_, now);
      const Tick safe = tick_from(space_.layout, now + floor_distance(space_));
      mark = slot.mark = std::min(std::max(slot.mark, safe), end_tick(space_.layout));
      if (stamping_) {
        // A holder that saw the loss waits for a stamp above the one that it knows.
        slot.recovered = std::max(now, slot.recovered + 1ms);
        slot.holder.reset();
      }
      ++slot.writes;
      return encode(slot);
    };
    const auto refusal = rewrite(registry, key, raise);
    if (!stamping_) return;
    const std::lock_guard lock(mutex_);
    if (refusal) return result_.skipped.push_back(*refusal);
    ++result_.nodes;
    result_.first_free = std::min(result_.first_free, start_of(space_.layout, mark));
  }

  /// Replaces a record by what `change` makes of it, or returns why `change` refuses.
  std::optional<Error> rewrite(Registry& registry, const std::string& key,
                               const std::function<Result<std::string>(const Snapshot&)>& change) {
    constexpr int attempts = 50;
    constexpr int attempts_in_doubt = 3;
    Snapshot fresh;
    for (int attempt = 0, doubts = 0; attempt < attempts; ++attempt) {
      if (attempt > 0) fresh = read_patiently(registry, {{key}}, request_.timeout).value();
      const Snapshot& seen = attempt > 0 ? fresh : snapshot_;
      const auto desired = change(seen);
      if (!desired) return desired.error();
      const auto written =
          registry.cas({key, seen.find(key), *desired}, Deadline(request_.timeout));
      if (written && written->applied) return std::nullopt;
      if (written) continue;
      const Error& why = written.error();
      if (why.code() != ErrorCode::registry_unavailable || ++doubts == attempts_in_doubt)
        why.raise();
    }
    Error(ErrorCode::registry_unavailable,
          fmt::format("record {} of {} changed under each of {} attempts; stop its generators",
                      in_quotes(key), result_.location.describe(), attempts))
        .raise();
  }

  const RecoverRequest& request_;
  const Namespace space_;
  Snapshot snapshot_;
  bool stamping_ = false;
  std::atomic<std::uint64_t> taken_{0};

  std::mutex mutex_;  // guards what follows
  Recovered result_;
  std::vector<std::uint32_t> handed_back_;
};

Floor recovered_floor(const CheckedRead& seen, bool force) {
  Floor floor = seen.floor;
  const StoreState& store = seen.snapshot.store;
  WallTime now = os::wall_now();
  if (!force && store.clock) now = std::max(now, *store.clock + store.clock_step);
  // Only a wrong clock puts a floor further out, and the operator vouches for this host's.
  if (force && floor.time > now + longest_floor_wait(seen.space)) floor.time = {};
  floor.loss = os::random_token();
  return raised(floor, seen.space, now);
}

}  // namespace

Recovered recover(const RecoverRequest& request) {
  const auto registry = request.connect();
  const NamespaceLocation& location = registry->location();
  const Read record{{std::string(Namespace::key)}};
  const Namespace space =
      namespace_in(read_patiently(*registry, record, request.timeout).value(), location).value();
  const BootTime sent = os::boot_now();
  Snapshot all = registry->read({{}, true}, Deadline(request.timeout)).value();
  if (!request.force) {
    // The holders in a backup are no witnesses: a clock that is as old as they are agrees with
    // them, and is just the clock that would set the marks too low.
    if (const auto error = check_clock({{}, all.store}, space, location, "", sent, os::now())) {
      error->raise();
    }
  }
  Recovery recovery(request, space, std::move(all), location);
  try {
    const Floor floor = change_floor(
        *registry, [&](const CheckedRead& seen) { return recovered_floor(seen, request.force); },
        request.timeout);
    recovery.freeze_counters(*registry, floor);
    return recovery.quarantine_nodes(*registry);
  } catch (const Error& error) {
    Error(error.code(), fmt::format("{}\n  the recovery is incomplete; run it again", error.what()))
        .raise();
  }
}

}  // namespace oncely
