#include <fmt/core.h>

#include "admin/init.hpp"
#include "admin/neighbours.hpp"
#include "admin/parent.hpp"
#include "admin/settings.hpp"
#include "cli/changing.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "protocol/clock_check.hpp"
#include "protocol/lifetime.hpp"
#include "time/times.hpp"

namespace oncely::cli {
namespace {

std::vector<Flag> setting_flags() {
  return {
      layout_flag(),
      {"lease", "D", "How far ahead a holder reserves; it renews every third (default: 30s)"},
      {"max-drift", "D", "The most that any generator may run ahead of its clock (default: 1s)"},
      {"nodes", "A-B", "The nodes that this registry owns (default: all)"},
      {"datacenter", "N", "Own the nodes whose high bits are N"},
      {"datacenter-bits", "B", "How many high bits of the node name the datacenter"},
      {"not-before", "TIME", "Mint nothing before this time; after a loss, see --with-floor"},
      {"after-id", "ID", "Mint only above this ID, the largest of an earlier generator"},
      {"force", "", "Accept a time over an hour away, or a clock that the registry's contradicts"}};
}

int run(Arguments& arguments) {
  arguments.keep_one_of("nodes", "datacenter");
  arguments.keep_one_of("not-before", "after-id");
  const WallTime now = os::wall_now();
  NamespaceSettings request;
  for (const Flag& flag : setting_flags()) {
    if (flag.name == "not-before") continue;  // Only the command line knows zones by name.
    arguments.apply(flag.name,
                    [&](auto& text) { set_setting(request, flag.name, text, now).value(); });
  }
  request.not_before = time_option(arguments, "not-before", now);
  request.with_floor = arguments.has("with-floor");
  const bool relative = request.not_before !=
                        time_option(arguments, "not-before", now + std::chrono::milliseconds(1));
  const auto registry = chosen_registry(arguments);
  const NamespaceLocation& location = registry->location();
  const std::chrono::milliseconds slack = relative ? clock_tolerance : std::chrono::seconds(0);
  const auto parent = parent_of(arguments);
  const auto [space, created] =
      parent ? completed(init_with_parent(access_to(arguments), request, slack, *parent))
             : init_namespace(*registry, request, registry_timeout(arguments), slack).value();
  if (arguments.has("json")) {
    print_line(json_about(location).flag("created", created).raw("record", encode(space)).str());
  } else {
    print_line(created ? "created " + location.describe()
                       : location.describe() + " exists already");
    print_namespace(space);
  }
  flush_output();
  const auto longest_grant = space.lease + space.max_drift;
  if (created && relative && space.not_before > os::wall_now() &&
      space.not_before < os::wall_now() + longest_grant) {
    note(
        fmt::format("warning: holders from a lost registry with this lease can mint for {} more, "
                    "which --not-before does not cover; stop them before any generator starts",
                    format_duration(longest_grant)));
  }
  note_warnings(registry->examine(Deadline(registry_timeout(arguments))));
  note_warnings(judge_neighbours(*registry, space, registry_timeout(arguments)));
  if (const auto warning = lifetime_warning(space.layout, os::wall_now())) note(*warning);
  return exit_done;
}

}  // namespace

Command registry_init_command() {
  const std::vector<Flag> flags{
      {"with-floor", "", "If it must be created, first let any wiped namespace's grants end"},
      wait_flag(),
      json_flag()};
  return {
      "registry init", "Create a namespace; safe to repeat",
      registry_flags() + setting_flags() + parent_flags() + flags,
      R"(A later init refuses other settings. `registry set` changes the lease, max-drift and nodes, but
the layout is for good. The default layout's epoch is 2024-01-01, and no ID can be older: to backfill
older rows, choose an earlier one now, as in --layout default,epoch=2010-01-01.

A script that runs at every deploy cannot tell a first use from a wiped registry, so give it
--with-floor. A new namespace then mints nothing for the lease + max-drift + 30s.

With --parent, the nodes are first reserved in that registry, so that no two datacenters can have
the same. The parent is not needed after that.

--nodes and --max-drift come only from flags here: as variables and in a file they configure a
generator.

Examples:
  oncely registry init --registry sqlite:ids.db
  oncely registry init --registry etcd://127.0.0.1:2379 --namespace orders --layout twitter
  oncely registry init --registry sqlite:ids.db --namespace eu --datacenter 1 --datacenter-bits 2)",
      run};
}

}  // namespace oncely::cli
