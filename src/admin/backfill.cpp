#include "admin/backfill.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "admin/past_ticks.hpp"
#include "diagnostics/invariant.hpp"
#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "namespaces/finding.hpp"
#include "registry/backends.hpp"
#include "time/times.hpp"

namespace oncely {

Backfill::Backfill(Namespace space, const NamespaceLocation& location)
    : space_(std::move(space)), clock_(traits_of(location).clock), now_(clock_.now().wall) {}

Result<void> Backfill::check(WallTime time) {
  const Layout& layout = space_.layout;
  if (time < layout.epoch()) {
    return bad_argument(fmt::format(
        "{} is before the layout's epoch, {}; correct the time, or choose a layout with an epoch "
        "before the oldest row when you create the namespace",
        format_time(time), format_time(layout.epoch())));
  }
  // A long export from a live table can hold rows that were made after the backfill began.
  if (time > now_) now_ = clock_.now().wall;
  if (time > now_) {
    return bad_argument(
        fmt::format("{} is in the future, as this host's clock says {}; correct the time or its "
                    "zone, or mint that row's ID as usual",
                    format_time(time), format_time(now_)));
  }
  if (time >= layout.end()) {
    return bad_argument(fmt::format("{} is after the layout's end, {}; correct the time",
                                    format_time(time), format_time(layout.end())));
  }
  return {};
}

std::uint64_t Backfill::place(WallTime time) {
  // Tick 0 is never used, because it holds the ID 0, which many programs take for no ID.
  const Tick tick = std::max(tick_at(space_.layout, time), Tick{1});
  last_ = std::max(last_ + 1, tick.count << space_.layout.sequence_bits());
  if (!first_) first_ = last_;
  longest_spill_ = std::max(longest_spill_, start_of(space_.layout, tick_of(last_)) - time);
  return last_;
}

Result<std::uint32_t> Backfill::take(Registry& registry, std::optional<std::uint32_t> node,
                                     std::chrono::milliseconds timeout) {
  INVARIANT(first_.has_value());
  const Layout& layout = space_.layout;
  const Tick last = tick_of(last_);
  const bool ended = last >= end_tick(layout);
  if (ended || start_of(layout, last) > clock_.now().wall) {
    return Error(ErrorCode::exhausted,
                 fmt::format("the rows would spill until {}, which is {}, because a tick holds "
                             "only {} IDs; backfill them in several runs, which get a node each",
                             format_time(start_of(layout, last)),
                             ended ? "after the layout's end" : "in the future",
                             std::uint64_t{1} << layout.sequence_bits()));
  }
  node_ = TRY(take_past_ticks(registry, space_, tick_of(*first_), last + 1, node, timeout));
  return *node_;
}

Id Backfill::id_at(std::uint64_t position) const {
  INVARIANT(node_ && first_ && position >= *first_ && position <= last_);
  const Layout& layout = space_.layout;
  const std::uint64_t sequence = position & ((std::uint64_t{1} << layout.sequence_bits()) - 1);
  return Id(tick_of(position).count << layout.time_shift() |
            std::uint64_t{*node_} << layout.node_shift() | sequence << layout.sequence_shift());
}

Result<std::vector<Id>> backfill_in_memory(Registry& registry, std::span<const WallTime> times,
                                           std::optional<std::uint32_t> node,
                                           std::chrono::milliseconds timeout) {
  Backfill backfill(TRY(find_namespace(registry, Layout(), timeout, {})), registry.location());
  for (std::size_t row = 0; row < times.size(); ++row) {
    if (const auto checked = backfill.check(times[row]); !checked)
      return bad_argument(fmt::format("times[{}]: {}", row, checked.error().message()));
  }
  std::vector<Id> ids(times.size());
  if (times.empty()) return ids;
  std::vector<std::size_t> rows(times.size());
  std::iota(rows.begin(), rows.end(), 0);
  std::ranges::sort(rows, {}, [times](std::size_t row) { return std::pair(times[row], row); });
  // Until the node is known, each element holds its row's position.
  for (const std::size_t row : rows) ids[row] = Id(backfill.place(times[row]));
  TRY(backfill.take(registry, node, timeout));
  for (Id& id : ids) id = backfill.id_at(id.value());
  return ids;
}

}  // namespace oncely
