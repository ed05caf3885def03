#include <fmt/core.h>

#include <map>

#include "manual.hpp"
#include "text/strings.hpp"

namespace oncely::manual {
namespace {

using Words = std::vector<std::string>;

/// What a shell offers after a command, after a group of commands, or as the value of a flag.
struct Suggestions {
  std::map<std::string, std::string> words;  ///< Each word with its description.
  std::vector<cli::Flag> flags;
  std::string_view paths = "none";  ///< What it completes from the disk: "file" or "folder".
};

/// The key is what has been typed after `oncely`, such as "", "registry" or "registry init".
using SuggestionsByCommand = std::map<std::string, Suggestions>;

/// `value` is what the help calls the operands, or the value of the flag.
Suggestions suggest(const cli::Choices& choices, std::string_view value) {
  Suggestions suggestions;
  if (value.starts_with("FILE")) suggestions.paths = "file";
  if (value.starts_with("FOLDER")) suggestions.paths = "folder";
  for (const std::string_view choice : choices) suggestions.words.emplace(choice, "");
  return suggestions;
}

SuggestionsByCommand suggestions_for(const Commands& commands) {
  SuggestionsByCommand all;
  all[""].flags = {{"help", "", "Print the commands"}, {"version", "", "Print the version"}};
  for (const cli::Command& command : commands) {
    all[command.name] = suggest(command.operands.choices, command.operands.name);
    all[command.name].flags = command.flags;
    const auto words = split(command.name, ' ');
    const std::string group(words.size() > 1 ? words.front() : "");
    all[group].words.emplace(words.back(), command.summary);
  }
  return all;
}

/// Quotes `text` in a way that bash, zsh and fish all understand.
std::string shell_word(std::string_view text) {
  std::string word = "'";
  for (const char c : text) {
    word += c == '\'' ? R"('\'')" : c == '\\' ? R"('\\')" : std::string(1, c);
  }
  return word + '\'';
}

/// Returns code for bash and zsh that finds the command that the words `$1` and `$2` name, and then
/// chooses the suggestions by the `previous` word. `offer` writes one choice's code for the shell.
template <typename Offer>
std::string choose(const SuggestionsByCommand& all, std::string_view previous, Offer offer) {
  Words names;
  std::string arms;
  for (const auto& [name, suggestions] : all) {
    names.push_back(shell_word(name));
    for (const cli::Flag& flag : suggestions.flags) {
      if (flag.value.empty()) continue;
      arms += "    " + shell_word(name + "/--" + flag.name);
      if (flag.letter != 0) arms += '|' + shell_word(name + "/-" + flag.letter);
      arms += ") " + offer(suggest(flag.choices, flag.value)) + " ;;\n";
    }
    arms += "    " + shell_word(name + '/') + "*) " + offer(suggestions) + " ;;\n";
  }
  return fmt::format(R"(  for name in "$1 $2" "$1" ''; do
    case $name in {}) break ;; esac
  done
  case $name/{} in
{}  esac
)",
                     join(names, "|"), previous, arms);
}

}  // namespace

std::string bash_completion(const Commands& commands) {
  const auto all = suggestions_for(commands);
  const auto offer = [](const Suggestions& suggestions) {
    Words words;
    Words flags;
    for (const auto& [word, about] : suggestions.words) words.push_back(word);
    for (const cli::Flag& flag : suggestions.flags) flags.push_back("--" + flag.name);
    return fmt::format("words='{}' flags='{}' paths={}", join(words, " "), join(flags, " "),
                       suggestions.paths);
  };
  return R"sh(_oncely() {
  local name words flags paths current=$2 previous=$3
  [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
  set -- "${COMP_WORDS[@]:1:COMP_CWORD-1}" '' ''
)sh" + choose(all, "$previous", offer) +
         R"sh(  if [[ $current == -* ]]; then
    words=$flags
  elif [[ $paths == file ]]; then
    compopt -o default 2>/dev/null
  elif [[ $paths == folder ]]; then
    compopt -o dirnames 2>/dev/null
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
  if [[ ${COMPREPLY-} == *[:/] ]]; then compopt -o nospace 2>/dev/null; fi
}
complete -F _oncely oncely
)sh";
}

std::string zsh_completion(const Commands& commands) {
  const auto all = suggestions_for(commands);
  const auto offer = [](const Suggestions& suggestions) {
    Words words;
    Words prefixes;
    Words flags;
    for (const auto& [word, about] : suggestions.words) {
      // A word with a colon starts a URL, so no space may follow it. Zsh needs the colon escaped.
      if (const auto colon = word.find(':'); colon != std::string::npos) {
        prefixes.push_back(shell_word(std::string(word).insert(colon, "\\")));
      } else {
        words.push_back(shell_word(about.empty() ? word : fmt::format("{}:{}", word, about)));
      }
    }
    for (const cli::Flag& flag : suggestions.flags) {
      flags.push_back(shell_word("--" + flag.name + ':' + flag.help));
    }
    return fmt::format("choices=({}) prefixes=({}) flags=({}) paths={}", join(words, " "),
                       join(prefixes, " "), join(flags, " "), suggestions.paths);
  };
  return R"sh(#compdef oncely
  local name paths
  local -a choices prefixes flags
  set -- ${words[2,CURRENT-1]} '' ''
)sh" + choose(all, "${words[CURRENT-1]}", offer) +
         R"sh(  if [[ $PREFIX == -* ]]; then
    _describe option flags
  elif [[ $paths == file ]]; then
    _files
  elif [[ $paths == folder ]]; then
    _files -/
  else
    _describe word choices -- prefixes -S ''
  fi
)sh";
}

std::string fish_completion(const Commands& commands) {
  const auto all = suggestions_for(commands);
  Words names;
  std::string rules;
  for (const auto& [name, suggestions] : all) {
    names.push_back(shell_word(name));
    const std::string rule = fmt::format("complete -c oncely -n '__oncely_at \"{}\"'", name);
    if (suggestions.paths != "none") rules += rule + " -F\n";
    for (const auto& [word, about] : suggestions.words) {
      rules += fmt::format("{} -a {} -d {}\n", rule, word, shell_word(about));
    }
    for (const cli::Flag& flag : suggestions.flags) {
      rules += fmt::format("{} -l {} -d {}", rule, flag.name, shell_word(flag.help));
      if (flag.letter != 0) rules += std::string(" -s ") + flag.letter;
      if (flag.value == "FILE") {
        rules += " -r -F";
      } else if (flag.value == "FOLDER") {
        rules += " -x -a '(__fish_complete_directories)'";
      } else if (!flag.value.empty()) {
        rules += " -x -a " + shell_word(join(flag.choices, " "));
      }
      rules += '\n';
    }
  }
  return fmt::format(R"(function __oncely_at
    set -l typed (commandline -opc)
    for name in "$typed[2] $typed[3]" "$typed[2]" ''
        if contains -- $name {}
            test "$name" = "$argv[1]"
            return
        end
    end
end
complete -c oncely -f
{})",
                     join(names, " "), rules);
}

}  // namespace oncely::manual
