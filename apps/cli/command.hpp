#pragma once

// Commands are plain data, so that the parser, the help and the manual come from one table.

#include <oncely/result.hpp>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace oncely::cli {

inline constexpr int exit_done = 0;
inline constexpr int exit_failed = 1;
inline constexpr int exit_usage = 2;

struct Flag {
  std::string name;   ///< Without its dashes.
  std::string value;  ///< What help calls its value. Empty for a switch.
  std::string help;
  bool configurable = false;  ///< Also read from its ONCELY_ variable and the --config file.
  bool repeatable = false;
  char letter = 0;
};

/// Throws the error that exits with status 2.
[[noreturn]] void wrong_usage(std::string why);

/// What the user gave a command, from all three sources.
class Arguments {
 public:
  enum class Source : std::uint8_t { file, variable, flag };  // weakest first

  struct Given {
    std::vector<std::string> values;
    Source source = Source::flag;
    std::string origin;  ///< For messages: "--node", "ONCELY_NODE" or "node in oncely.toml".
  };

  std::vector<std::string> operands;
  std::map<std::string, Given, std::less<>> given;

  [[nodiscard]] bool has(std::string_view name) const { return given.contains(name); }
  [[nodiscard]] bool has_flag(std::string_view name) const;
  [[nodiscard]] std::optional<std::string> text(std::string_view name) const;

  /// The option's one value through `parse`, which returns a Result or throws. Errors name the
  /// origin.
  template <typename Parse>
  [[nodiscard]] auto get(std::string_view name, Parse parse) const
      -> std::optional<decltype(parse(std::string()).value())> {
    const auto value = text(name);
    if (!value) return std::nullopt;
    try {
      return parse(*value).value();
    } catch (const Error& error) {
      wrong_usage(given.find(name)->second.origin + ": " + error.what());
    }
  }

  /// Hands the option's one value, if it has one, to `set`, which returns a Result<void>.
  void apply(std::string_view name,
             const std::function<Result<void>(const std::string&)>& set) const;

  /// A whole number in `[least, most]`; 1_000_000 and 1,000,000 are fine.
  [[nodiscard]] std::optional<std::uint64_t> number(std::string_view name, std::uint64_t least,
                                                    std::uint64_t most) const;

  /// Of two options that exclude each other, keeps the one from the stronger source.
  void keep_one_of(std::string_view first, std::string_view second);
};

struct Command {
  std::string name;  ///< "new", or "registry init".
  std::string summary;
  std::string operands;  ///< "ID..." for any number, "KIND" for at most one, or empty.
  std::string operands_help;
  std::vector<Flag> flags;
  std::string notes;  ///< Printed under the options, with the examples.
  int (*run)(Arguments& arguments) = nullptr;
};

/// Every command, in the order of the help.
std::vector<Command> commands();

Command new_command();
Command inspect_command();
Command range_command();
Command layout_command();
Command convert_command();
Command mask_command();
Command unmask_command();
Command serve_command();
Command registry_init_command();
Command registry_status_command();
Command registry_set_command();
Command registry_recover_command();
Command counter_init_command();
Command counter_set_command();
Command counter_raise_command();
Command doctor_command();
Command sql_postgres_command();
Command audit_command();

}  // namespace oncely::cli
