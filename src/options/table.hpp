#pragma once

// The options of the generators. Flags, variables, TOML files, C and Python all read this table.

#include <oncely/snowflake.hpp>
#include <oncely/tickets.hpp>

namespace oncely {

struct Option {
  /// The option's member in SnowflakeOptions or TicketsOptions.
  template <typename Options>
  struct Member {
    Result<void> (*parse)(const Option&, std::string_view text, Options&) = nullptr;
    Result<void> (*check)(const Option&, const Options&) = nullptr;
    bool optional = false;  ///< Whether the member is a std::optional.
  };

  std::string_view name;  ///< The flag, without its dashes.
  /// What help calls the value, which also gives its type in Python: N is a number, D a duration,
  /// A-B a range of nodes, L a layout, any other word text, and no word a switch.
  std::string_view value;
  std::string_view help;
  Member<SnowflakeOptions> snowflake{};  ///< Empty if Snowflake does not take the option.
  Member<TicketsOptions> tickets{};
  /// The bounds of a number, of a duration in milliseconds, or of a text's length in bytes.
  struct {
    std::uint64_t least = 0, most = UINT32_MAX;
  } bounds{};
  /// The words to offer as completions. For an enum, they name the enumerators from 0 up.
  std::vector<std::string_view> choices{};
  std::string_view keyword{};  ///< Python's keyword, if it is not the name with underscores.

  template <typename Options>
  [[nodiscard]] const Member<Options>& member() const {
    return std::get<const Member<Options>&>(std::tie(snowflake, tickets));
  }
};

std::vector<Option> all_options();
Result<Option> find_option(std::string_view name);

/// Returns the rows that the generator with these options takes.
template <typename Options>
std::vector<Option> options_of() {
  std::vector<Option> rows = all_options();
  std::erase_if(rows, [](const Option& row) { return row.member<Options>().parse == nullptr; });
  return rows;
}

/// Sets an option from text. Setting `node` clears `nodes`, and the other way round.
Result<void> set_option(const Option& option, std::string_view text, SnowflakeOptions& options);
Result<void> set_option(const Option& option, std::string_view text, TicketsOptions& options);

/// Fails if an option is out of its range, or if two options contradict each other.
Result<void> check_options(const SnowflakeOptions& options);
Result<void> check_options(const TicketsOptions& options);

}  // namespace oncely
