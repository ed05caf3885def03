#include <algorithm>
#include <fstream>
#include <iostream>

#include "manual.hpp"

namespace {

/// The table, with the flags that the parser adds.
oncely::manual::Commands all_commands() {
  auto commands = oncely::cli::commands();
  for (auto& command : commands) {
    auto& flags = command.flags;
    if (std::any_of(flags.begin(), flags.end(), [](auto& flag) { return flag.configurable; })) {
      flags.push_back({"config", "FILE", "Read options from a TOML file"});
    }
    flags.push_back({"help", "", "Print this command's help", false, false, 'h'});
  }
  return commands;
}

}  // namespace

int main() {
  using namespace oncely::manual;
  const Commands commands = all_commands();
  for (const auto& [name, text] : {std::pair{"oncely.1", man_page(commands)},
                                   std::pair{"oncely.bash", bash_completion(commands)},
                                   std::pair{"_oncely", zsh_completion(commands)},
                                   std::pair{"oncely.fish", fish_completion(commands)}}) {
    if (!(std::ofstream(name) << text << std::flush)) {
      std::cerr << "cannot write " << name << '\n';
      return 1;
    }
  }
}
