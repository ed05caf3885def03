#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <set>

#include "cli/parser.hpp"
#include "options/environment.hpp"
#include "os/files.hpp"
#include "os/host.hpp"
#include "text/strings.hpp"
#include "url/redact.hpp"

namespace oncely::cli {
namespace {

using Settings = decltype(Arguments::given);

/// One file serves every command, so it may hold any command's options.
std::set<std::string> known_keys() {
  std::set<std::string> keys;
  for (const Command& command : commands()) {
    for (const Flag& flag : command.flags) {
      if (flag.configurable) keys.insert(flag.name);
    }
  }
  return keys;
}

std::string scalar(const toml::node& node, const std::string& origin) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* number = node.as_integer()) return std::to_string(number->get());
  if (const auto* yes = node.as_boolean()) return yes->get() ? "true" : "false";
  wrong_usage(origin + " must be a string, a whole number, true or false");
}

toml::table parse_toml(const std::string& path) {
  const std::string content = os::read_small_file(path, std::size_t{1} << 20U).value();
  if (content.starts_with("\xFF\xFE") || content.starts_with("\xFE\xFF")) {
    wrong_usage(printable(path) + " is UTF-16; save it as UTF-8, as TOML requires");
  }
  try {
    return toml::parse(content);
  } catch (const toml::parse_error& error) {
    wrong_usage(fmt::format(
        "{}, line {}, is not TOML: {}\n  write lines such as: max-drift = \"250ms\"",
        printable(path), error.source().begin.line, printable(redact(error.description()))));
  }
}

Settings read_file(const std::string& path) {
  const std::set<std::string> known = known_keys();
  Settings settings;
  for (const auto& [key, node] : parse_toml(path)) {
    std::string name(key.str());
    std::replace(name.begin(), name.end(), '_', '-');
    const std::string origin = fmt::format("{} in {}", in_quotes(key.str()), printable(path));
    if (!known.contains(name)) {
      wrong_usage(fmt::format("{} is unknown; the file has no sections, and its keys are: {}",
                              origin, join(known, ", ")));
    }
    Arguments::Given given{{}, Arguments::Source::file, origin};
    if (const auto* list = node.as_array()) {
      for (const toml::node& item : *list) given.values.push_back(scalar(item, origin));
    } else {
      given.values.push_back(scalar(node, origin));
    }
    if (!settings.emplace(name, std::move(given)).second) wrong_usage(origin + " comes twice");
  }
  return settings;
}

}  // namespace

void add_configuration(const Command& command, Arguments& arguments) {
  if (std::ranges::none_of(command.flags, &Flag::configurable)) return;
  const auto path =
      arguments.has("config") ? arguments.text("config") : os::environment("ONCELY_CONFIG");
  const Settings file = path ? read_file(*path) : Settings();
  for (const Flag& flag : command.flags) {
    if (!flag.configurable || arguments.has(flag.name)) continue;
    if (const auto value = read_variable(flag.name).value()) {
      arguments.given[flag.name] = {{*value}, Arguments::Source::variable, variable_for(flag.name)};
    } else if (file.contains(flag.name)) {
      arguments.given[flag.name] = file.at(flag.name);
    }
  }
}

}  // namespace oncely::cli
