#pragma once

#include <optional>

#include "cli/command.hpp"

namespace oncely::cli {

struct Invocation {
  Command command;
  Arguments arguments;
};

/// Returns nothing after printing the help or the version. Throws Error on wrong usage.
std::optional<Invocation> parse_command_line(int argc, char** argv);

}  // namespace oncely::cli
