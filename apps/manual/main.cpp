#include <fstream>
#include <iostream>

#include "manual.hpp"

int main() {
  using namespace oncely::manual;
  Commands commands = oncely::cli::commands();
  // The parser gets this flag from CLI11, so the table does not have it.
  for (auto& command : commands) {
    command.flags.push_back({"help", "", "Print this command's help", false, false, 'h'});
  }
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
