#include "admin/floors.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "text/strings.hpp"

namespace oncely::cli {
namespace {

Result<bool> parse_lossless(const std::string& text) {
  if (text == "lossless" || text == "lossy") return text == "lossless";
  return bad_argument(in_quotes(text) + " is neither lossless nor lossy");
}

int run(Arguments& arguments) {
  const auto lossless = arguments.get("failover", parse_lossless);
  if (!lossless) wrong_usage("give --failover lossless or --failover lossy");
  const auto registry = chosen_registry(arguments);
  const NamespaceLocation& location = registry->location();
  const auto change = [&](const CheckedRead& seen) {
    Floor floor = seen.floor;
    floor.lossless = *lossless;
    return floor;
  };
  const Floor floor = change_floor(*registry, change, registry_timeout(arguments)).value();
  if (arguments.has("json")) {
    print_line(json_about(location).text("failover", failover_name(floor)).str());
  } else {
    print_line("failovers of " + location.describe() + " count as " + failover_name(floor));
  }
  flush_output();
  if (floor.lossless && floor.incarnation.primary.empty()) {
    note("this registry shows no promotions, so the setting has no effect");
  } else if (floor.lossless) {
    note(
        "promote only synchronous standbys. After promoting any other, recovering a point in "
        "time, or restoring a MySQL dump from another server, IDs can repeat until you run: oncely "
        "registry recover " +
        flags_for(location));
  }
  return exit_done;
}

}  // namespace

Command registry_set_command() {
  const std::vector<Flag> flags{
      with_choices({"failover", "KIND",
                    "lossless if only synchronous standbys are promoted; lossy (default)"},
                   {"lossless", "lossy"}),
      json_flag()};
  return {
      "registry set", "Change a setting of a namespace while its fleet runs",
      registry_flags() + flags,
      R"(After a lossy failover, new generators wait for the lease + max-drift + 30s, and counters
without --max-rate freeze. A lossless one costs nothing, but Oncely must take your word for it.

Examples:
  oncely registry set --registry sqlite:ids.db --failover lossy)",
      run};
}

}  // namespace oncely::cli
