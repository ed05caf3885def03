// The table of commands. Each function is defined in the file of its command.

#include <algorithm>

#include "cli/command.hpp"

namespace oncely::cli {

Command new_command();
Command inspect_command();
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

std::vector<Command> commands() {
  std::vector<Command> all{
      new_command(),
      inspect_command(),
      range_command(),
      audit_command(),
      infer_command(),
      backfill_command(),
      layout_command(),
      convert_command(),
      mask_command(),
      unmask_command(),
      {"registry", "Create, watch, change, move and repair a namespace"},
      registry_init_command(),
      registry_status_command(),
      registry_history_command(),
      registry_set_command(),
      registry_reserve_command(),
      registry_unreserve_command(),
      registry_free_command(),
      registry_move_command(),
      registry_recover_command(),
      {"counter", "Create and raise ticket counters"},
      counter_init_command(),
      counter_set_command(),
      counter_raise_command(),
      doctor_command(),
      {"sql", "Mint and decode IDs inside a database"},
      sql_postgres_command(),
      serve_command(),
  };
  const Flag config{"config", "FILE",
                    "Read options from a TOML file; flags and ONCELY_* variables beat it"};
  for (Command& command : all) {
    if (std::ranges::any_of(command.flags, &Flag::configurable)) {
      command.flags.push_back(config);
    }
  }
  return all;
}

}  // namespace oncely::cli
