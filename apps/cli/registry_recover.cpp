#include <fmt/core.h>

#include "admin/recover.hpp"
#include "cli/changing.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "protocol/counter.hpp"
#include "text/json.hpp"
#include "text/strings.hpp"
#include "time/times.hpp"

namespace oncely::cli {
namespace {

std::string to_json(const Recovered& result) {
  const auto message = [](const Error& error) { return json_string(error.message()); };
  JsonWriter json = json_about(result.location).number("quarantined", result.nodes);
  if (result.nodes > 0) json.text("first_free", format_time(result.first_free));
  json.raw("frozen", json_array_of(result.frozen, json_string));
  return json.raw("errors", json_array_of(result.skipped, message)).str();
}

void print_for_people(const Recovered& result) {
  print_line(fmt::format("quarantined {} {} of {}", grouped(result.nodes),
                         result.nodes == 1 ? "node" : "nodes", result.location.describe()));
  if (result.nodes > 0) {
    const auto wait = std::max(result.first_free - os::wall_now(), std::chrono::milliseconds(0));
    print_line(fmt::format("  minting resumes by itself at {}, in {}",
                           format_time(result.first_free), format_duration(wait)));
  }
  for (const std::string& name : result.frozen) {
    print_line("froze counter " + in_quotes(name));
    print_line("  " + raise_advice(name, result.location));
  }
}

int run(Arguments& arguments) {
  const Recovered result = recover(access_to(arguments), arguments.has("force")).value();
  if (arguments.has("json")) {
    print_line(to_json(result));
  } else {
    print_for_people(result);
  }
  flush_output();
  if (!result.mended.empty()) {
    note(
        fmt::format("warning: the slots of {} were unreadable. If one was reserved, or had been "
                    "taken by a wrong clock, reserve it now, before its quarantine ends",
                    name_nodes(result.mended)));
  }
  for (const Error& error : result.skipped) note("left alone: " + std::string(error.message()));
  return result.skipped.empty() ? exit_done : exit_failed;
}

}  // namespace

Command registry_recover_command() {
  const std::vector<Flag> flags{{"force", "", "Accept a clock that the registry's contradicts"},
                                json_flag()};
  return {
      "registry recover", "Make a namespace safe after a loss that its registry does not show",
      registry_flags() + flags,
      R"(Generators handle a promotion or a restored dump on PostgreSQL and MySQL by themselves. This is
for an etcd snapshot, a copy of a data folder, and fleets that still run release 0.1.0.

Run it for each namespace, before generators can reconnect. Every node is quarantined for the
lease + max-drift + 30s, so minting pauses for about that long, and every counter without --max-rate
is frozen until `oncely counter raise`. It also rewrites corrupt slots. It is safe to repeat.

Examples:
  oncely registry recover --registry etcd://127.0.0.1:2379 --namespace orders)",
      run};
}

}  // namespace oncely::cli
