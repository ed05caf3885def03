#include <fmt/core.h>

#include "admin/neighbours.hpp"
#include "admin/reconfigure.hpp"
#include "cli/changing.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "text/strings.hpp"
#include "time/times.hpp"

namespace oncely::cli {
namespace {

Result<bool> parse_lossless(const std::string& text) {
  if (text == "lossless" || text == "lossy") return text == "lossless";
  return bad_argument(in_quotes(text) + " is neither lossless nor lossy");
}

Floor set_failover(Registry& registry, bool lossless, std::chrono::milliseconds timeout) {
  const auto change = [lossless](const CheckedRead& seen) {
    Floor floor = seen.floor;
    floor.lossless = lossless;
    return floor;
  };
  return change_floor(registry, change, timeout).value();
}

void note_failover(const Floor& floor, const NamespaceLocation& location) {
  if (floor.lossless && floor.incarnation.primary.empty()) {
    note("this registry shows no promotions, so the setting has no effect");
  } else if (floor.lossless) {
    note(
        "promote only synchronous standbys. After promoting any other, recovering a point in "
        "time, or restoring a MySQL dump from another server, IDs can repeat until you run: oncely "
        "registry recover " +
        flags_for(location));
  }
}

void note_consequences(const Editor& editor, const Namespace& before) {
  const Namespace& space = editor.space();
  if (space.former_until > editor.now()) {
    note(fmt::format("until {}, a failover also waits for grants under the former lease",
                     format_time(space.former_until)));
  }
  if (space.max_drift < before.max_drift) {
    note("a generator that asks for a larger max-drift of its own no longer starts");
  }
  const Nodes given_up = nodes_in(before.nodes, space.nodes);
  if (space.parent) {
    for (const NodeRange range : in_ranges(given_up)) {
      note(
          fmt::format("the parent still reserves what was given up; to give it back, run: oncely "
                      "registry unreserve --nodes {} {}",
                      describe(range), flags_for(space.parent->location())));
    }
  }
  if (!nodes_in(space.nodes, before.nodes).empty() && !space.parent) {
    note("no other registry, SQL shard or generator may use the new nodes");
    note_warnings(judge_neighbours(editor.registry(), space, editor.access().timeout));
  }
  if (!given_up.empty() || space.reach() > before.reach()) note_new_backup(editor.location());
}

int run(Arguments& arguments) {
  const auto lossless = arguments.get("failover", parse_lossless);
  const NewSettings request{arguments.get("lease", parse_duration),
                            arguments.get("max-drift", parse_duration), nodes_option(arguments),
                            patience(arguments), parent_of(arguments)};
  const bool settings = request.lease || request.max_drift || request.nodes;
  if (!lossless && !settings) {
    wrong_usage("give --lease, --max-drift, --nodes, or --failover lossless or lossy");
  }
  const auto registry = chosen_registry(arguments);
  const NamespaceLocation& location = registry->location();
  std::optional<Editor> editor;
  Namespace before;
  if (settings) {
    before =
        editor.emplace(Editor::open_settled(access_to(arguments), registry.get()).value()).space();
    completed(reconfigure(*editor, request));
  }
  const Floor floor = lossless ? set_failover(*registry, *lossless, registry_timeout(arguments))
                               : editor.value().seen().floor;
  JsonWriter json = json_about(location).text("failover", failover_name(floor));
  if (editor) {
    const Namespace& space = editor->space();
    json.number("first_node", space.nodes.first).number("last_node", space.nodes.last);
    json.number("lease_ms", space.lease.count()).number("max_drift_ms", space.max_drift.count());
  }
  if (arguments.has("json")) {
    print_line(json.str());
  } else if (editor) {
    print_line("changed " + location.describe());
    print_namespace(editor->space(), &floor);
  } else {
    print_line("failovers of " + location.describe() + " count as " + failover_name(floor));
  }
  flush_output();
  if (editor) note_consequences(*editor, before);
  if (lossless) note_failover(floor, location);
  return exit_done;
}

}  // namespace

Command registry_set_command() {
  const std::vector<Flag> flags{
      {"lease", "D", "How far ahead a holder reserves, from 500ms to 24h"},
      {"max-drift", "D", "The most that any generator may run ahead of its clock"},
      {"nodes", "A-B", "The nodes that this registry owns"},
      with_choices({"failover", "KIND",
                    "lossless if only synchronous standbys are promoted; lossy (default)"},
                   {"lossless", "lossy"})};
  return {
      "registry set", "Change the settings of a namespace while its fleet runs",
      registry_flags() + flags + parent_flags() + std::vector{wait_flag(), json_flag()},
      R"(Each holder follows a change at its next renewal. The holders of nodes that are given up move to
other nodes, and the command returns once their grants have ended. It is safe to repeat.

After a lossy failover, new generators wait for the lease + max-drift + 30s, and counters
without --max-rate freeze. A lossless one costs nothing, but Oncely must take your word for it.

Examples:
  oncely registry set --registry sqlite:ids.db --lease 5m
  oncely registry set --registry sqlite:ids.db --nodes 0-511
  oncely registry set --registry sqlite:ids.db --failover lossy)",
      run};
}

}  // namespace oncely::cli
