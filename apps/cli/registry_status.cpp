#include <fmt/core.h>

#include "admin/counters.hpp"
#include "admin/fleet.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "protocol/lifetime.hpp"
#include "text/strings.hpp"
#include "time/times.hpp"

namespace oncely::cli {
namespace {

std::string signed_duration(std::optional<std::chrono::milliseconds> offset) {
  if (!offset) return "-";
  return (offset->count() >= 0 ? "+" : "") + format_duration(*offset);
}

const char* remark(const Slot& slot) {
  if (!slot.held()) return " (released)";
  if (!slot.holder->knows_floor) return " (release 0.1.0: a failover needs recover)";
  return slot.holder->unbounded ? " (own clock: a failover needs recover)" : "";
}

void print_for_people(const Fleet& fleet) {
  print_line(fleet.location.describe());
  print_namespace(fleet.space, &fleet.floor);
  print_line("");
  const std::uint64_t reserved = fleet.count(NodeState::reserved);
  print_line(fmt::format("{} held, {} quarantined, {} free{}", fleet.count(NodeState::held),
                         fleet.count(NodeState::quarantined), fleet.count(NodeState::free),
                         reserved > 0 ? fmt::format(", {} reserved", reserved) : ""));
  Rows rows{{"NODE", "STATE", "LEASE LEFT", "CLOCK OFFSET", "SINCE", "HOLDER"}};
  for (const auto& [node, slot] : fleet.slots) {
    const NodeState state = fleet.state(slot);
    if (!fleet.taken(slot)) continue;
    const std::string left = format_duration(fleet.frees_in(slot));
    if (const auto& holder = slot.holder) {
      rows.push_back({std::to_string(node), to_string(state), left,
                      signed_duration(holder->clock_offset),
                      format_time(start_of(fleet.space.layout, holder->from)),
                      describe(*holder) + remark(slot) +
                          (fleet.missed_renewal(slot) ? " (missed a renewal)" : "")});
    } else if (rows.size() > 1 && rows.back().size() == 3 && fleet.slots.contains(node - 1) &&
               fleet.state(fleet.slots.at(node - 1)) == state) {
      // A recovery quarantines every node at about the same time, so such neighbours share one row.
      rows.back()[2] = left;
      std::string& nodes = rows.back().front();
      nodes = fmt::format("{}-{}", nodes.substr(0, nodes.find('-')), node);
    } else {
      rows.push_back({std::to_string(node), to_string(state), left});
    }
  }
  if (rows.size() > 1) print_table(rows);
}

void print_reservations(const Fleet& fleet) {
  if (fleet.reservations.empty()) return;
  Rows rows{{"NODES", "RESERVED FOR"}};
  for (const auto& [nodes, reservation] : fleet.reservations) {
    rows.push_back({describe(nodes), printable(reservation.name)});
  }
  print_line("");
  print_table(rows);
}

void print_counters(const Fleet& fleet) {
  if (fleet.counters.empty()) return;
  Rows rows{{"COUNTER", "STATE", "NEXT", "STRIDE", "OFFSET", "MAX RATE"}};
  for (const auto& [name, counter] : fleet.counters) {
    const auto next = next_ticket(counter);
    const char* state = next ? "open" : "used up";
    rows.push_back({printable(name), counter.frozen ? "frozen" : state,
                    next && !counter.frozen ? std::to_string(*next) : "-",
                    std::to_string(counter.stride), std::to_string(counter.offset),
                    counter.ceiling ? std::to_string(counter.ceiling->rate) : "-"});
  }
  print_line("");
  print_table(rows);
}

int run(Arguments& arguments) {
  const Fleet fleet = read_fleet(*chosen_registry(arguments), registry_timeout(arguments)).value();
  if (arguments.has("json")) {
    print_line(to_json(fleet));
  } else {
    print_for_people(fleet);
    print_reservations(fleet);
    print_counters(fleet);
  }
  flush_output();
  if (fleet.floor.time > fleet.now) {
    note("the registry may have lost writes, so no node is claimed for " +
         format_duration(fleet.floor.time - fleet.now) +
         (fleet.loss_unrecorded ? ", which counts from when the next generator starts" : ""));
  }
  if (const auto warning = lifetime_warning(fleet.space.layout, fleet.now)) note(*warning);
  for (const Error& error : fleet.errors()) note(error.message());
  return fleet.errors().empty() ? exit_done : exit_failed;
}

}  // namespace

Command registry_status_command() {
  return {"registry status", "Show who holds which node, the reservations and the counters",
          registry_flags() + std::vector{json_flag()},
          R"(A holder that was killed shows as held until its lease runs out. A clock offset is the
holder's clock minus the registry's, at its last renewal.

Examples:
  oncely registry status
  oncely registry status --registry etcd://127.0.0.1:2379 --json)",
          run};
}

}  // namespace oncely::cli
