// Makes one registry call for each line of input, and prints what the store told of itself as JSON.
// The argument is the registry's URL. The lines are `read`, `write KEY [VALUE]`, which creates that
// record, `examine`, and `reopen FOLDER`, which moves there and opens the same address anew.

#include <fmt/core.h>

#include <filesystem>
#include <iostream>

#include "admin/doctor.hpp"
#include "registry/registry.hpp"
#include "text/json.hpp"

namespace oncely {
namespace {

using namespace std::chrono_literals;

template <typename Reply>
std::string describe(const Result<Reply>& reply) {
  JsonWriter json;
  if (!reply) return json.text("error", reply.error().message()).str();
  const auto& [cluster, table, primary, copy] = reply->store.incarnation;
  json.text("cluster", cluster).text("table", table).text("primary", primary).text("copy", copy);
  return json.text("server", reply->store.server).str();
}

std::string answer(const std::string& line, std::unique_ptr<Registry>& registry,
                   const RegistryAddress& address) {
  const std::string operand = line.substr(line.find(' ') + 1);
  const Deadline deadline(20s);
  if (line.starts_with("write ")) {
    const std::size_t space = operand.find(' ');
    const std::string value = space == std::string::npos ? "probe" : operand.substr(space + 1);
    return describe(registry->cas({operand.substr(0, space), std::nullopt, value}, deadline));
  }
  if (line == "examine") {
    std::vector<std::string> findings;
    for (const Finding& found : registry->examine(deadline)) findings.push_back(to_json(found));
    return json_array(findings);
  }
  if (line.starts_with("reopen ")) {
    std::filesystem::current_path(operand);
    registry = open_registry(address).value();
  }
  return describe(registry->read({{"namespace"}}, deadline));
}

}  // namespace
}  // namespace oncely

int main(int argc, char** argv) try {
  const auto address = oncely::locate_registry(argc > 1 ? argv[1] : "", "default").value();
  auto registry = oncely::open_registry(address).value();
  for (std::string line; std::getline(std::cin, line);) {
    std::cout << oncely::answer(line, registry, address) << '\n' << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
