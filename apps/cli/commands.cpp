// The table of commands. Each function is defined in the file of its command.

#include <algorithm>
#include <array>

#include "cli/command.hpp"

namespace oncely::cli {

Command new_command();
Command inspect_command();
Command annotate_command();
Command range_command();
Command audit_command();
Command infer_command();
Command backfill_command();
Command layout_command();
Command convert_command();
Command mask_command();
Command unmask_command();
Command registry_init_command();
Command registry_status_command();
Command registry_history_command();
Command registry_set_command();
Command registry_reserve_command();
Command registry_unreserve_command();
Command registry_free_command();
Command registry_move_command();
Command registry_recover_command();
Command counter_init_command();
Command counter_set_command();
Command counter_raise_command();
Command doctor_command();
Command sql_postgres_command();
Command serve_command();

namespace {

Command registry_group() {
  return {"registry", "Create, watch, change, move and repair a namespace"};
}
Command counter_group() { return {"counter", "Create and raise ticket counters"}; }
Command sql_group() { return {"sql", "Mint and decode IDs inside a database"}; }

constexpr std::array descriptions{
    new_command,
    inspect_command,
    annotate_command,
    range_command,
    audit_command,
    infer_command,
    backfill_command,
    layout_command,
    convert_command,
    mask_command,
    unmask_command,
    registry_group,
    registry_init_command,
    registry_status_command,
    registry_history_command,
    registry_set_command,
    registry_reserve_command,
    registry_unreserve_command,
    registry_free_command,
    registry_move_command,
    registry_recover_command,
    counter_group,
    counter_init_command,
    counter_set_command,
    counter_raise_command,
    doctor_command,
    sql_group,
    sql_postgres_command,
    serve_command,
};

Command with_config_flag(Command command) {
  if (std::ranges::any_of(command.flags, &Flag::configurable)) {
    command.flags.push_back(
        {"config", "FILE", "Read options from a TOML file; flags and ONCELY_* variables beat it"});
  }
  return command;
}

}  // namespace

std::vector<Command> commands() {
  std::vector<Command> all;
  all.reserve(descriptions.size());
  for (const auto describe : descriptions) all.push_back(with_config_flag(describe()));
  return all;
}

std::vector<Command> commands_for(const std::string& first, const std::string& second) {
  const std::string both = first + ' ' + second;
  std::vector<Command> named;
  for (const auto describe : descriptions) {
    Command command = describe();
    const bool in_a_group = command.name.find(' ') != std::string::npos;
    if (command.name != (in_a_group ? both : first)) continue;
    named.push_back(with_config_flag(std::move(command)));
    if (named.back().run != nullptr) return named;
  }
  return commands();
}

}  // namespace oncely::cli
