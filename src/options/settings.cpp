#include "options/settings.hpp"

#include <array>
#include <cstdlib>

#include "os/host.hpp"
#include "text/strings.hpp"
#include "time/times.hpp"

namespace oncely {
namespace {

Error invalid(std::string_view text, const std::string& why) {
  return {ErrorCode::invalid_argument, in_quotes(text) + ' ' + why};
}

std::optional<std::uint32_t> parse_node(std::string_view text) {
  const auto node = parse_number(trim(text), 0, UINT32_MAX);
  return node ? std::optional(static_cast<std::uint32_t>(*node)) : std::nullopt;
}

Probe parse_probe(std::string_view text) {
  if (text == "lowest") return Probe::lowest;
  if (text == "hash") return Probe::hash;
  if (text == "address") return Probe::address;
  invalid(text, "is no place to start probing; use lowest, hash or address").raise();
}

using Options = SnowflakeOptions;
using Text = std::string_view;

constexpr std::array settings{
    Setting{"namespace", "NAME", "The ID space in the registry (default: default)",
            [](Options& options, Text text) { options.namespace_name = text; }},
    Setting{"node", "N", "Lease only this node, such as a StatefulSet's ordinal",
            [](Options& options, Text text) {
              options.nodes.reset();
              options.node = parse_node(text);
              if (!options.node) invalid(text, "is no node; give a number such as 3").raise();
            }},
    Setting{"nodes", "A-B", "Lease one of these nodes",
            [](Options& options, Text text) {
              options.node.reset();
              options.nodes = parse_nodes(text).value();
            }},
    Setting{"layout", "L", "Refuse a namespace with another layout; a new local one gets it",
            [](Options& options, Text text) { options.layout = Layout::parse(text).value(); }},
    Setting{"max-drift", "D", "How far IDs may run ahead of the clock (default: the namespace's)",
            [](Options& options, Text text) { options.max_drift = parse_duration(text).value(); }},
    Setting{"max-wait", "D", "How long to wait out a backward step beyond that (default: 100ms)",
            [](Options& options, Text text) { options.max_wait = parse_duration(text).value(); }},
    Setting{
        "start-timeout", "D",
        "How long to wait for a free node (default: the lease + 15s; more after a failover)",
        [](Options& options, Text text) { options.start_timeout = parse_duration(text).value(); }},
    Setting{"registry-timeout", "D", "How long to wait for the registry's answer (default: 5s)",
            [](Options& options, Text text) {
              options.registry_timeout = parse_duration(text).value();
            }},
    Setting{"probe", "WHERE", "Where the search for a node starts: lowest (default), hash, address",
            [](Options& options, Text text) { options.probe = parse_probe(text); }},
    Setting{"label", "TEXT", "A name for this holder, shown by registry status",
            [](Options& options, Text text) { options.label = text; }},
    Setting{"no-clock-check", "",
            "Claim even if the registry and the fleet disagree with this clock",
            [](Options& options, Text text) { options.check_clock = !parse_switch(text).value(); }},
};

}  // namespace

std::span<const Setting> snowflake_settings() { return settings; }

std::string variable_for(std::string_view name) {
  std::string variable = "ONCELY_";
  for (const char c : name) variable += c == '-' ? '_' : static_cast<char>(c - 'a' + 'A');
  return variable;
}

Result<std::optional<std::string>> read_variable(std::string_view name) {
  const std::string variable = variable_for(name);
  auto value = os::environment(variable);
  const bool vital = name == "registry" || name == "namespace" || name == "node" || name == "nodes";
  if (!value && vital && std::getenv(variable.c_str()) != nullptr) {
    return Error(ErrorCode::invalid_argument, variable + " is empty; give it a value, or unset it");
  }
  return value;
}

std::optional<Error> apply_environment(SnowflakeOptions& options) {
  if (os::environment("ONCELY_NODE") && os::environment("ONCELY_NODES")) {
    return Error(ErrorCode::invalid_argument, "set ONCELY_NODE or ONCELY_NODES, not both");
  }
  // Two namespaces' IDs may collide, so a variable must not quietly replace the program's choice.
  const auto name = os::environment("ONCELY_NAMESPACE");
  if (name && options.namespace_name != "default" && options.namespace_name != *name) {
    return Error(ErrorCode::invalid_argument,
                 "the program asks for namespace " + in_quotes(options.namespace_name) +
                     " and ONCELY_NAMESPACE for " + in_quotes(*name) + "; unset the variable");
  }
  for (const Setting& setting : settings) {
    const auto text = read_variable(setting.name);
    if (!text) return text.error();
    try {
      if (*text) setting.apply(options, **text);
    } catch (const Error& error) {
      return Error(error.code(), variable_for(setting.name) + ": " + error.what());
    }
  }
  return std::nullopt;
}

Result<NodeRange> parse_nodes(std::string_view text) {
  const auto ends = split(text, '-');
  const auto first = parse_node(ends.front());
  const auto last = parse_node(ends.back());
  if (ends.size() <= 2 && first && last && *first <= *last) return NodeRange{*first, *last};
  return invalid(text, "is no range of nodes; give the lowest and the highest, such as 8-15");
}

Result<bool> parse_switch(std::string_view text) {
  const std::string word = lower(trim(text));
  if (word == "true" || word == "1" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "0" || word == "no" || word == "off") return false;
  return invalid(text, "is neither true nor false");
}

}  // namespace oncely
