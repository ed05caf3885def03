#include "admin/recover.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "admin/floors.hpp"
#include "diagnostics/try.hpp"
#include "namespaces/finding.hpp"
#include "namespaces/remembering.hpp"
#include "os/entropy.hpp"
#include "protocol/history.hpp"
#include "protocol/recovery.hpp"

namespace oncely {
namespace {

class Recovery {
 public:
  Recovery(const Access& access, bool force, const Namespace& space, Snapshot snapshot,
           const NamespaceLocation& location)
      : access_(access),
        force_(force),
        space_(with_every_lease(space, snapshot, location)),
        clock_(traits_of(location).clock),
        snapshot_(std::move(snapshot)),
        result_{location} {}

  /// Writes in the order that protocol/recovery.hpp requires.
  Result<Recovered> run(Registry& registry) {
    const auto raise = [this](const CheckedRead& seen) {
      return recovered_floor(seen.floor, space_, seen.snapshot.store, clock_.now().wall, force_,
                             os::random_token);
    };
    const Floor floor = TRY(change_floor(registry, raise, access_.timeout));
    TRY(write_every_counter(registry, floor));
    for (const std::uint32_t node : nodes_in(space_.nodes)) {
      const auto slot = slot_in(snapshot_, node, space_, result_.location);
      if (!slot && slot.error().code() == ErrorCode::registry_corrupt)
        result_.mended.push_back(node);
    }
    TRY(write_every_node(registry));
    snapshot_ = TRY(read_patiently(registry, all_but_history(), access_.timeout));
    stamping_ = true;
    TRY(write_every_node(registry));
    return result_;
  }

 private:
  Result<void> write_every_counter(Registry& registry, const Floor& floor) {
    for (const auto& row : snapshot_.rows) {
      const auto name = counter_of(row.first);
      if (!name) continue;
      const auto counter = TRY(replace<Counter>(registry, row.first, [&](const Snapshot& seen) {
        return recovered_counter(seen, *name, space_, result_.location, floor, force_);
      }));
      if (!counter) result_.skipped.push_back(counter.error());
      if (counter && counter->frozen) result_.frozen.emplace_back(*name);
    }
    return {};
  }

  Result<void> write_every_node(Registry& registry) {
    Access access = access_;
    if (access.on_progress) {
      access.on_progress = [this](std::uint64_t done, std::uint64_t total) {
        access_.on_progress((stamping_ ? total : 0) + done, 2 * total);
      };
    }
    return for_each_node(
        access, registry, nodes_in(space_.nodes),
        [this](Registry& own, std::uint32_t node) { return write_node(own, node); });
  }

  Result<void> write_node(Registry& registry, std::uint32_t node) {
    // The stamp erases the holder. The history is no reason to stop, so its errors are dropped.
    if (const auto old = slot_in(snapshot_, node, space_, result_.location); old && stamping_) {
      static_cast<void>(remember_holder(registry, space_, node, *old, Deadline(access_.timeout)));
    }
    const auto slot = TRY(replace<Slot>(registry, slot_key(node), [&](const Snapshot& seen) {
      return recovered_slot(seen, node, space_, result_.location, clock_.now().wall, stamping_);
    }));
    if (!stamping_) return {};
    const std::lock_guard lock(mutex_);
    if (!slot) {
      result_.skipped.push_back(slot.error());
    } else if (!slot->reservation) {
      ++result_.nodes;
      result_.first_free = std::min(result_.first_free, start_of(space_.layout, slot->mark));
    }
    return {};
  }

  /// Replaces a record by what `change` makes of it. The outer Result fails if the registry does.
  /// The inner one holds the record as written, or the reason why `change` left it alone.
  template <typename Record>
  Result<Result<Record>> replace(Registry& registry, const std::string& key,
                                 const std::function<Result<Record>(const Snapshot&)>& change) {
    std::optional<Result<Record>> desired;
    const auto encoded = [&](const Snapshot& seen) -> Result<std::optional<std::string>> {
      const Result<Record>& record = desired.emplace(change(seen));
      return record ? std::optional(encode(*record)) : std::nullopt;
    };
    TRY(rewrite(registry, snapshot_, key, encoded, access_.timeout));
    return desired.value();
  }

  const Access& access_;
  const bool force_;
  const Namespace space_;
  const os::ClockSource clock_;
  Snapshot snapshot_;
  bool stamping_ = false;

  std::mutex mutex_;  // It guards `result_` while several connections write.
  Recovered result_;
};

}  // namespace

Result<Recovered> recover(const Access& access, bool force) {
  const auto registry = TRY(access.connect());
  const NamespaceLocation& location = registry->location();
  const os::ClockSource& clock = traits_of(location).clock;
  Snapshot seen = TRY(read_patiently(*registry, {{std::string(Namespace::key)}}, access.timeout));
  const Namespace space = TRY(namespace_in(seen, location));
  const BootTime sent = clock.boot();
  seen = TRY(registry->read(all_but_history(true), Deadline(access.timeout)));
  if (!force) TRY(check_operators_clock(seen.store, space, location, sent, clock.now()));
  auto recovered = Recovery(access, force, space, std::move(seen), location).run(*registry);
  if (recovered) return recovered;
  return Error(
      recovered.error().code(),
      fmt::format("{}\n  the recovery is incomplete; run it again", recovered.error().what()));
}

}  // namespace oncely
