#include <algorithm>
#include <tuple>

#include "admin/tracing.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "os/clocks.hpp"

namespace oncely::cli {
namespace {

/// Returns the tenures that meet the window `[from, to)`, in the order in which they began.
std::vector<const Tenure*> tenures_between(const History& history, WallTime from, WallTime to) {
  const Layout& layout = history.space.layout;
  std::vector<const Tenure*> found;
  for (const auto& [node, tenures] : history.tenures) {
    for (const Tenure& tenure : tenures) {
      if (start_of(layout, tenure.until) > from && start_of(layout, tenure.holder.from) < to) {
        found.push_back(&tenure);
      }
    }
  }
  std::ranges::sort(found, {},
                    [](const Tenure* one) { return std::tie(one->holder.from, one->node); });
  return found;
}

void print_for_people(const std::vector<const Tenure*>& tenures, const History& history,
                      const Zone& zone) {
  const Layout& layout = history.space.layout;
  Rows rows{{"NODE", "SINCE", "UNTIL", "STATE", "HOLDER"}};
  for (const Tenure* tenure : tenures) {
    const WallTime until = start_of(layout, tenure->until);
    const char* unreleased = until > history.read_at ? "leased" : "expired";
    rows.push_back({std::to_string(tenure->node),
                    zone.format(start_of(layout, tenure->holder.from)), zone.format(until),
                    tenure->released() ? "released" : unreleased, describe(tenure->holder)});
  }
  if (tenures.empty()) return note("no holder is on record for those nodes and times");
  print_table(rows);
}

int run(Arguments& arguments) {
  const WallTime now = os::wall_now();
  const WallTime from = time_option(arguments, "from", now).value_or(WallTime::min());
  const WallTime to = time_option(arguments, "to", now).value_or(WallTime::max());
  if (to <= from) wrong_usage("--to must be later than --from; the window leaves --to out");
  std::vector<std::uint32_t> nodes;
  if (const auto node = arguments.number("node", 0, UINT32_MAX)) {
    nodes.push_back(static_cast<std::uint32_t>(*node));
  }
  const auto registry = chosen_registry(arguments);
  const Layout layout = read_namespace(*registry, arguments).value().layout;
  if (!nodes.empty() && nodes.front() > layout.max_node()) {
    wrong_usage("--node: the namespace's layout has only the nodes 0-" +
                std::to_string(layout.max_node()));
  }
  const History history =
      read_history(*registry, nodes, Deadline(registry_timeout(arguments))).value();
  const std::vector<const Tenure*> tenures = tenures_between(history, from, to);
  if (arguments.has("json")) {
    for (const Tenure* tenure : tenures) print_line(to_json(*tenure, history.space.layout));
  } else {
    print_for_people(tenures, history, chosen_zone(arguments));
  }
  flush_output();
  for (const auto& [key, error] : history.unreadable) note(error.message());
  return history.unreadable.empty() ? exit_done : exit_failed;
}

}  // namespace

Command registry_history_command() {
  const std::vector<Flag> own{{"node", "N", "Show only this node"},
                              {"from", "TIME", "Show only the holders from this time on"},
                              {"to", "TIME", "Show only the holders before this time"},
                              zone_flag(),
                              json_flag()};
  return {
      "registry history", "Show who held which node, and when", registry_flags() + own,
      R"(A holder could mint IDs with times from SINCE up to UNTIL. Past holders are kept for 30 days,
unless the generators' --history says otherwise. A TIME is written as for `oncely range`.

Examples:
  oncely registry history --node 0
  oncely registry history --registry etcd://127.0.0.1:2379 --from -2h --to -1h --json)",
      run};
}

}  // namespace oncely::cli
