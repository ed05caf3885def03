#pragma once

// A generator's options as text, the same for flags, variables and files.

#include <oncely/snowflake.hpp>

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace oncely {

struct Setting {
  std::string_view name;   ///< As a flag, without its dashes.
  std::string_view value;  ///< What help calls its value. Empty for a switch.
  std::string_view help;
  /// Throws Error if the text makes no sense.
  void (*apply)(SnowflakeOptions& options, std::string_view text);
};

std::span<const Setting> snowflake_settings();

/// "max-drift" as "ONCELY_MAX_DRIFT".
std::string variable_for(std::string_view name);

/// The option's variable. An empty one counts as unset, except where that would change which IDs
/// are minted: there it is more likely a template that was not filled in, and is an error.
Result<std::optional<std::string>> read_variable(std::string_view name);

std::optional<Error> apply_environment(SnowflakeOptions& options);

/// "8-15", or "8" alone.
Result<NodeRange> parse_nodes(std::string_view text);

/// true, false, 1, 0, yes, no, on or off.
Result<bool> parse_switch(std::string_view text);

}  // namespace oncely
