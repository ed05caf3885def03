#include <oncely/admin.hpp>

#include "admin/backfill.hpp"
#include "admin/counters.hpp"
#include "admin/fleet.hpp"
#include "admin/init.hpp"
#include "admin/recover.hpp"
#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"

namespace oncely {
namespace {

using namespace std::chrono_literals;

/// Runs `work(registry, timeout)` on a new connection.
template <typename T, typename Work>
Result<T> connected(const std::string& url, const AdminOptions& options, Work work) {
  return without_throwing([&]() -> Result<T> {
    if (options.registry_timeout < 1ms || options.registry_timeout > 48h) {
      return bad_argument("registry-timeout must be from 1ms to 48h");
    }
    const auto registry = TRY(open_registry(url, options.namespace_name));
    return work(*registry, options.registry_timeout);
  });
}

FleetStatus status_of(const Fleet& fleet) {
  const Namespace& space = fleet.space;
  FleetStatus status{
      space.layout, space.nodes, space.lease,    space.max_drift, fleet.count(NodeState::free),
      {},           {},          fleet.errors(), to_json(fleet)};
  for (const auto& [node, slot] : fleet.slots) {
    if (!fleet.taken(slot)) continue;
    const Holder holder = slot.holder.value_or(Holder());
    status.taken_nodes.push_back({node, fleet.state(slot) == NodeState::held, fleet.frees_in(slot),
                                  holder.host, holder.pid, holder.label});
  }
  for (const auto& [name, counter] : fleet.counters) {
    const auto rate = counter.ceiling ? std::optional(counter.ceiling->rate) : std::nullopt;
    status.counters.push_back(
        {name, next_ticket(counter), counter.stride, counter.offset, rate, counter.frozen});
  }
  return status;
}

}  // namespace

Result<bool> Admin::try_create_namespace(const NamespaceSettings& settings) const {
  return connected<bool>(url_, options_, [&](Registry& registry, auto timeout) -> Result<bool> {
    return TRY(init_namespace(registry, settings, timeout)).created;
  });
}

Result<bool> Admin::try_create_counter(std::string_view name,
                                       const CounterSettings& settings) const {
  return connected<bool>(url_, options_, [&](Registry& registry, auto timeout) -> Result<bool> {
    return TRY(init_counter(registry, name, settings, timeout)).created;
  });
}

Result<FleetStatus> Admin::try_status() const {
  const auto read = [](Registry& registry, auto timeout) -> Result<FleetStatus> {
    return status_of(TRY(read_fleet(registry, timeout)));
  };
  return connected<FleetStatus>(url_, options_, read);
}

Result<void> Admin::try_raise_counter(std::string_view name, std::uint64_t to) const {
  return connected<void>(url_, options_, [&](Registry& registry, auto timeout) -> Result<void> {
    TRY(oncely::raise_counter(registry, name, to, timeout));
    return {};
  });
}

Result<std::vector<Id>> Admin::try_backfill(std::span<const WallTime> times,
                                            std::optional<std::uint32_t> node) const {
  return connected<std::vector<Id>>(url_, options_, [&](Registry& registry, auto timeout) {
    return backfill_in_memory(registry, times, node, timeout);
  });
}

Result<void> Admin::try_recover() const {
  const auto connect = [this] { return open_registry(url_, options_.namespace_name); };
  return connected<void>(url_, options_, [&](Registry& /*first*/, auto timeout) -> Result<void> {
    const Recovered done = TRY(oncely::recover({connect, timeout}));
    return done.skipped.empty() ? Result<void>() : done.skipped.front();
  });
}

}  // namespace oncely
