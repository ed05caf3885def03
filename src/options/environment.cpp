#include "options/environment.hpp"

#include <cstdlib>
#include <locale>

#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "os/host.hpp"
#include "text/strings.hpp"

namespace oncely {

std::string variable_for(std::string_view name) {
  std::string variable = "ONCELY_";
  for (const char c : name) variable += c == '-' ? '_' : std::toupper(c, std::locale::classic());
  return variable;
}

Result<std::optional<std::string>> read_variable(std::string_view name) {
  const std::string variable = variable_for(name);
  auto value = os::environment(variable);
  const bool vital = name == "registry" || name == "namespace" || name == "node" || name == "nodes";
  if (!value && vital && std::getenv(variable.c_str()) != nullptr) {
    return bad_argument(variable + " is empty; give it a value, or unset it");
  }
  return value;
}

template <typename Options>
Result<std::string> apply_environment(Options& options) {
  const auto url = os::environment("ONCELY_REGISTRY");
  if (!url) {
    return bad_argument(
        "ONCELY_REGISTRY is not set; set it to the registry that all your hosts share, "
        "such as etcd://HOST:2379, or to \"local\" if there is only this host");
  }
  if (std::is_same_v<Options, SnowflakeOptions> && os::environment("ONCELY_NODE") &&
      os::environment("ONCELY_NODES")) {
    return bad_argument("set ONCELY_NODE or ONCELY_NODES, not both");
  }
  // Two namespaces' IDs may collide, so a variable must not quietly replace the program's choice.
  const auto name = os::environment("ONCELY_NAMESPACE");
  if (name && options.namespace_name.given() && options.namespace_name != *name) {
    return bad_argument("the program asks for namespace " + in_quotes(options.namespace_name) +
                        " and ONCELY_NAMESPACE for " + in_quotes(*name) + "; unset the variable");
  }
  for (const Option& option : options_of<Options>()) {
    const auto text = TRY(read_variable(option.name));
    const auto set = text ? set_option(option, *text, options) : Result<void>();
    if (!set) return bad_argument(variable_for(option.name) + ": " + set.error().what());
  }
  return *url;
}

template Result<std::string> apply_environment(SnowflakeOptions&);
template Result<std::string> apply_environment(TicketsOptions&);

}  // namespace oncely
