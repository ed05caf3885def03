#pragma once

// What happened over many seeds, so that one can see that the faults do happen.

#include <array>
#include <cstdint>
#include <string_view>

namespace oncely::sim {

enum class Tally : std::uint8_t {
  ids,
  claims,
  renewals,
  releases,
  nodes_lost,
  tickets,
  blocks,
  lost_races,
  fenced,
  past_grant,
  past_drift,
  clocks_refused,
  rollbacks_noticed,
  clock_steps,
  clock_drifts,
  clock_freezes,
  clocks_far_off,
  registry_clocks_off,
  pauses,
  suspends,
  crashes,
  closes,
  forks,
  requests_lost,
  requests_late,
  requests_repeated,
  replies_lost,
  replies_late,
  stale_reads,
  outages,
  restores,
  late_recoveries,
};

inline constexpr auto tally_names = std::to_array<std::string_view>({
    "Snowflake IDs",
    "claims",
    "renewals",
    "releases",
    "nodes lost",
    "tickets",
    "blocks",
    "races lost on a word",
    "refusals at the deadline",
    "refusals at the grant's end",
    "refusals at the drift limit",
    "clocks refused",
    "rollbacks noticed",
    "clock steps",
    "drifting clocks",
    "frozen clocks",
    "clocks hours or years wrong",
    "wrong registry clocks",
    "pauses",
    "suspends",
    "crashes",
    "closes",
    "forks",
    "lost requests",
    "late requests",
    "repeated requests",
    "lost replies",
    "late replies",
    "stale reads",
    "outages",
    "restores",
    "late recoveries",
});
static_assert(tally_names.size() == static_cast<std::size_t>(Tally::late_recoveries) + 1);

using Totals = std::array<std::uint64_t, tally_names.size()>;

}  // namespace oncely::sim
