#include "snowflake/predecessors.hpp"

#include <fmt/core.h>

#include <utility>

#include "diagnostics/reporting.hpp"
#include "namespaces/remembering.hpp"
#include "time/times.hpp"

namespace oncely {

void Predecessors::add(std::uint32_t node, Slot replaced) {
  if (!replaced.holder || keep_for_.count() == 0) return;
  constexpr std::size_t most_waiting = 8;
  if (waiting_.size() == most_waiting) waiting_.pop_front();
  waiting_.push_back({node, std::move(replaced)});
}

std::vector<Event> Predecessors::record(Registry& registry, const Namespace& space,
                                        const Deadline& deadline, bool last_chance) {
  constexpr int most_attempts = 3;
  std::vector<Event> warnings;
  for (Predecessor& one : std::exchange(waiting_, {})) {
    const auto recorded = without_throwing(
        [&] { return remember_holder(registry, space, one.node, one.slot, deadline, keep_for_); });
    if (recorded) continue;
    if (++one.attempts < most_attempts && !last_chance) {
      waiting_.push_back(std::move(one));
      continue;
    }
    const Holder& holder = one.slot.holder.value();
    warnings.push_back(
        {EventKind::registry_failed, Severity::warning,
         fmt::format("minting is not affected, but the history may lack that {} held node {} from "
                     "{}: {}",
                     describe(holder), one.node, format_time(start_of(space.layout, holder.from)),
                     recorded.error().message()),
         one.node});
  }
  return warnings;
}

}  // namespace oncely
