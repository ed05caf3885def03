#pragma once

// Options from ONCELY_* variables.

#include "options/table.hpp"

namespace oncely {

/// Turns "max-drift" into "ONCELY_MAX_DRIFT".
std::string variable_for(std::string_view name);

/// Reads an option's variable. An empty variable counts as unset, unless the option decides which
/// IDs are minted. It is then an error, since it most likely comes from an unfilled template.
Result<std::optional<std::string>> read_variable(std::string_view name);

/// Overrides `options` with the variables that are set, and returns the URL in ONCELY_REGISTRY.
template <typename Options>
Result<std::string> apply_environment(Options& options);

}  // namespace oncely
