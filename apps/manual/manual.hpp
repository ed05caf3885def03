#pragma once

// The build writes the man page and the shell completions from the table of commands.

#include <string>
#include <vector>

#include "cli/command.hpp"

namespace oncely::manual {

using Commands = std::vector<cli::Command>;

std::string man_page(const Commands& commands);
std::string bash_completion(const Commands& commands);
std::string zsh_completion(const Commands& commands);
std::string fish_completion(const Commands& commands);

}  // namespace oncely::manual
