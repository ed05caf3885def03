#include "server/node_census.hpp"

#include <algorithm>

#include "diagnostics/try.hpp"
#include "os/clocks.hpp"
#include "protocol/history.hpp"

namespace oncely::server {

void NodeCensus::note(const GrantTerms& grant, const Holder& holder) {
  const std::lock_guard lock(mutex_);
  Entry& entry = nodes_[grant.node];
  entry = {describe(holder), start_of(grant.layout, grant.until),
           entry.claimed_since_read || !grant.continued};
}

void NodeCensus::forget(std::uint32_t node) {
  const std::lock_guard lock(mutex_);
  nodes_.erase(node);
}

Result<std::uint64_t> NodeCensus::count(const Holder& holder, std::uint64_t limit,
                                        Registry& registry, const Namespace& space,
                                        const Deadline& deadline) {
  // Nearly every process has one node, and its claim should not cost a read of every slot.
  const std::uint64_t several = std::max<std::uint64_t>(limit / 8, 1);
  std::unique_lock lock(mutex_);
  const std::uint64_t held = known(holder, false);
  const bool outdated = held >= several && os::boot_now() >= next_read_;
  if (!outdated && (held >= limit || known(holder, true) < several)) return held;
  next_read_ = os::boot_now() + std::chrono::seconds(1);
  lock.unlock();
  const Snapshot snapshot = TRY(registry.read(all_but_history(), deadline));
  std::map<std::uint32_t, Entry> found;
  for (const auto& [key, bytes] : snapshot.rows) {
    const auto node = node_of(key);
    if (!node) continue;
    const auto slot = slot_in(snapshot, *node, space, registry.location());
    if (slot && slot->held())
      found[*node] = {describe(slot->holder.value()), start_of(space.layout, slot->mark)};
  }
  lock.lock();
  nodes_ = std::move(found);
  return known(holder, false);
}

std::uint64_t NodeCensus::known(const Holder& holder, bool only_since_read) const {
  const std::string process = describe(holder);
  return static_cast<std::uint64_t>(std::ranges::count_if(nodes_, [&](const auto& node) {
    return node.second.until > holder.clock && node.second.process == process &&
           (node.second.claimed_since_read || !only_since_read);
  }));
}

}  // namespace oncely::server
