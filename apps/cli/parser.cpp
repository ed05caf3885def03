// This is the only file that includes CLI11, which is slow to compile.

#include "cli/parser.hpp"

#include <oncely/version.hpp>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <utility>

#include "cli/output.hpp"
#include "text/strings.hpp"
#include "url/redact.hpp"

namespace oncely::cli {
namespace {

constexpr const char* overview = R"(Examples:
  oncely new -n 3
  oncely new | oncely inspect
  oncely range --from -1h --to now --sql id
  oncely registry init --registry etcd://127.0.0.1:2379

`oncely COMMAND --help` has more. Exit status: 0 done, 1 failed or found a fault, 2 wrong usage.)";

// CLI11 would split an argument such as "[1,2]" into two, and would end a command at a -- that
// follows an operand. A zero byte in front, which no real argument can hold, keeps an operand as it
// is.
std::vector<std::string> shielded(int argc, char** argv) {
  std::vector<std::string> arguments;
  bool only_operands = false;
  for (int i = 1; i < argc; ++i) {
    if (i > 1 && std::string_view(argv[i]) == "--" && !std::exchange(only_operands, true)) continue;
    arguments.push_back(std::string(only_operands || argv[i][0] == '[' ? 1 : 0, '\0') + argv[i]);
  }
  return {arguments.rbegin(), arguments.rend()};
}

std::vector<std::string> unshielded(std::vector<std::string> values) {
  for (std::string& value : values) std::erase(value, '\0');
  return values;
}

CLI::App* declare(CLI::App& root, const Command& command) {
  const auto words = split(command.name, ' ');
  CLI::App* parent = words.size() > 1 ? root.get_subcommand(std::string(words.front())) : &root;
  CLI::App* app = parent->add_subcommand(std::string(words.back()), command.summary);
  for (const Flag& flag : command.flags) {
    const std::string names =
        (flag.letter != 0 ? std::string{'-', flag.letter, ','} : "") + "--" + flag.name;
    if (flag.value.empty()) {
      app->add_flag(names)->description(flag.help)->disable_flag_override();
    } else {
      CLI::Option* option = app->add_option(names)->description(flag.help)->type_name(flag.value);
      if (flag.repeatable) option->take_all();
    }
  }
  if (!command.operands.name.empty()) {
    const std::string name = command.operands.name.substr(0, command.operands.name.find('.'));
    CLI::Option* operands = app->add_option(name)->description(command.operands.help);
    if (command.operands.name.ends_with("..."))
      operands->expected(-1)->allow_extra_args()->take_all();
  }
  app->footer(command.notes);
  return app;
}

Arguments collect(const CLI::App& app, const Command& command) {
  Arguments arguments;
  for (const Flag& flag : command.flags) {
    const CLI::Option* option = app.get_option("--" + flag.name);
    if (option->count() == 0) continue;
    const std::string origin = flag.letter != 0 ? std::string{'-', flag.letter} : "--" + flag.name;
    auto values =
        flag.value.empty() ? std::vector<std::string>{"true"} : unshielded(option->results());
    if (values.size() > 1 && !flag.repeatable) wrong_usage(origin + " was given twice");
    arguments.given[flag.name] = {std::move(values), Arguments::Source::flag, origin};
  }
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_positional()) arguments.operands = unshielded(option->results());
  }
  return arguments;
}

/// Returns the deepest command that was recognised, and its path, such as "oncely registry".
std::pair<const CLI::App*, std::string> reached(const CLI::App& root) {
  std::pair<const CLI::App*, std::string> result{&root, "oncely"};
  while (!result.first->get_subcommands().empty()) {
    result.first = result.first->get_subcommands().front();
    result.second += ' ' + result.first->get_name();
  }
  return result;
}

/// Refuses a word that is no command under `path`. For `oncely init`, it suggests the commands that
/// end in that word, such as `oncely registry init`.
[[noreturn]] void unknown_command(const std::string& word, const std::string& path,
                                  const std::vector<Command>& all) {
  std::vector<std::string> meant;
  std::vector<std::string> beneath;
  for (const Command& command : all) {
    if (command.run == nullptr) continue;
    const std::string full = "oncely " + command.name;
    if (full.ends_with(' ' + lower(word))) meant.push_back(full);
    if (full.starts_with(path + ' ')) beneath.push_back(full.substr(path.size() + 1));
  }
  wrong_usage(in_quotes(redact(word)) + " is no command of " + path +
              (meant.empty() ? "; use one of: " + join(beneath, ", ")
                             : "; did you mean: " + join(meant, ", or ")));
}

std::string help_of(const CLI::App& app, const std::string& path) {
  const std::size_t cut = path.rfind(' ');
  return app.help(cut == std::string::npos ? "" : path.substr(0, cut));
}

}  // namespace

int run_command_line(int argc, char** argv) {
  CLI::App root("Oncely mints IDs that never repeat, and decodes them.", "oncely");
  root.set_version_flag("--version", std::string("oncely ") + version(),
                        "Print the version and exit");
  root.get_formatter()->column_width(28);
  root.get_formatter()->label("SUBCOMMAND", "COMMAND");
  root.require_subcommand(0, 1);
  const std::vector<Command> all = commands_for(argc > 1 ? argv[1] : "", argc > 2 ? argv[2] : "");
  std::map<const CLI::App*, const Command*> declared;
  for (const Command& command : all) {
    const CLI::App* app = declare(root, command);
    if (command.run != nullptr) declared[app] = &command;
  }
  root.footer(overview);
  try {
    root.parse(shielded(argc, argv));
  } catch (const CLI::CallForHelp&) {
    const auto [app, path] = reached(root);
    print_lines(help_of(*app, path));
    return exit_done;
  } catch (const CLI::CallForVersion& version) {
    print_line(version.what());
    return exit_done;
  } catch (const CLI::ParseError& error) {
    const auto [app, path] = reached(root);
    const auto extra = unshielded(app->remaining());
    if (!declared.contains(app) && !extra.empty() && !extra.front().starts_with('-')) {
      unknown_command(extra.front(), path, all);
    }
    // CLI11's own message would list the extra arguments backwards.
    const std::string why =
        dynamic_cast<const CLI::ExtrasError*>(&error) != nullptr && !extra.empty()
            ? path + " does not take: " + join(extra, " ")
            : error.what();
    wrong_usage(printable(redact(why)) + "\n  see: " + path + " --help");
  }
  const auto [app, path] = reached(root);
  const auto chosen = declared.find(app);
  if (chosen == declared.end()) wrong_usage(path + " needs a command\n\n" + help_of(*app, path));
  const Command& command = *chosen->second;
  Arguments arguments = collect(*app, command);
  add_configuration(command, arguments);
  return command.run(arguments);
}

}  // namespace oncely::cli
