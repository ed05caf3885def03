#pragma once

#include <optional>

#include "cli/command.hpp"

namespace oncely::cli {

struct Invocation {
  Command command;
  Arguments arguments;
};

/// Nothing if help or the version was asked for and has been printed. Throws on wrong usage.
std::optional<Invocation> parse_command_line(int argc, char** argv);

}  // namespace oncely::cli
