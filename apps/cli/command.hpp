#pragma once

// Commands are plain data, so that the parser, the help, the man page and the shell completions all
// come from one table.

#include <oncely/error.hpp>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "diagnostics/reporting.hpp"

namespace oncely::cli {

inline constexpr int exit_done = 0;
inline constexpr int exit_failed = 1;
inline constexpr int exit_usage = 2;

/// The words that a shell offers for a value. The command may accept others as well.
using Choices = std::vector<std::string_view>;

struct Flag {
  std::string name;  ///< The name without its dashes.
  /// What the help calls the value. It is empty for a switch. Shells complete a FILE and a FOLDER.
  std::string value;
  std::string help;
  bool configurable = false;  ///< Whether an ONCELY_ variable or the --config file may set it.
  bool repeatable = false;
  char letter = 0;
  Choices choices{};
};

Flag with_choices(Flag flag, Choices choices);

/// Lists choices for the help, of which the first is the default: "a (default), b or c".
std::string describe_choices(const Choices& choices);

/// Throws an error that makes the command exit with status 2.
[[noreturn]] void wrong_usage(std::string why);

/// The operands and options that the user gave a command, in flags, variables or a file.
class Arguments {
 public:
  /// A later source beats an earlier one.
  enum class Source : std::uint8_t { file, variable, flag };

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

  /// Hands the option's one value to `use`, if the option was given. An Error that `use` throws
  /// becomes wrong usage, and says where the value came from.
  void apply(std::string_view name, const std::function<void(const std::string&)>& use) const;

  /// Like `apply`, but returns the value of the Result that `parse` gives.
  template <typename Parse>
  [[nodiscard]] auto get(std::string_view name, Parse parse) const {
    std::optional<decltype(parse(std::string()).value())> value;
    apply(name, [&](const std::string& text) { value = parse(text).value(); });
    return value;
  }

  /// Reads a whole number in `[least, most]`. It may be written as 1_000_000 or 1,000,000.
  [[nodiscard]] std::optional<std::uint64_t> number(std::string_view name, std::uint64_t least,
                                                    std::uint64_t most) const;

  /// If both options are set, keeps the one from the stronger source. A tie is wrong usage.
  void keep_one_of(std::string_view first, std::string_view second);
};

struct Operands {
  std::string name;  ///< "ID..." for any number, "KIND" for at most one, or empty for none.
  std::string help;
  Choices choices{};
};

/// A command, or a group of commands such as "registry". A group has only a name and a summary.
struct Command {
  std::string name;  ///< Such as "new" or "registry init".
  std::string summary;
  std::vector<Flag> flags{};
  std::string notes{};  ///< The text and the examples that follow the options in the help.
  int (*run)(Arguments& arguments) = nullptr;
  Operands operands{};
};

/// Every command and group, in the order of the help. A group comes before its commands.
std::vector<Command> commands();

/// The command that the first two arguments name, after its group if it has one. If they name none,
/// this returns every command. Describing and parsing them all takes longer than `oncely new` runs.
std::vector<Command> commands_for(const std::string& first, const std::string& second);

}  // namespace oncely::cli
