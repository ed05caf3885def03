#pragma once

#include "cli/command.hpp"

namespace oncely::cli {

/// Runs the command that the arguments name, or prints the help or the version. Returns the exit
/// status, or throws Error.
int run_command_line(int argc, char** argv);

/// Fills in the command's configurable options that no flag gave: from ONCELY_* variables, and then
/// from the TOML file that --config or ONCELY_CONFIG names.
void add_configuration(const Command& command, Arguments& arguments);

}  // namespace oncely::cli
