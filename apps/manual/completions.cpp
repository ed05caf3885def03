#include <oncely/layout.hpp>

#include <fmt/core.h>

#include <map>

#include "manual.hpp"
#include "text/strings.hpp"

namespace oncely::manual {
namespace {

using Words = std::vector<std::string>;

/// What may follow one command, such as "new", or one group, such as "registry".
struct Place {
  std::map<std::string, std::string> words;  ///< With their descriptions.
  std::vector<cli::Flag> flags;
  bool files = false;
};

/// The words of a help text that is a plain list: "Where: lowest (default), hash or address".
Words choices_in(std::string_view help) {
  if (const auto colon = help.find(": "); colon < help.find('(')) help.remove_prefix(colon + 2);
  Words choices;
  bool expected = true;
  for (std::string_view word : split(help, ' ')) {
    const bool separates = word == "or" || word.ends_with(',');
    if (word.ends_with(',')) word.remove_suffix(1);
    if (word != "or" && word != "(default)") {
      const bool plain =
          word.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
      if (!expected || !plain || word.empty()) return {};
      choices.emplace_back(word);
    }
    expected = separates;
  }
  return choices;
}

Words choices_for(std::string_view value, std::string_view help) {
  if (value != "L" && value != "LAYOUT") return choices_in(help);
  const auto presets = Layout::presets();
  return {presets.begin(), presets.end()};
}

bool is_path(std::string_view value) { return value.starts_with("FILE") || value == "FOLDER"; }

/// By the words after `oncely`; the top is "".
std::map<std::string, Place> places_of(const Commands& commands) {
  std::map<std::string, Place> places;
  places[""].flags = {{"help", "", "Print the commands"}, {"version", "", "Print the version"}};
  for (const cli::Command& command : commands) {
    const auto words = split(command.name, ' ');
    const std::string last(words.back());
    const std::string group(words.size() > 1 ? words.front() : "");
    places[group].words[last] = command.summary;
    if (!group.empty()) {
      std::string& members = places[""].words[group];
      members += (members.empty() ? "" : ", ") + last;
    }
    Place& place = places[command.name];
    place.flags = command.flags;
    place.files = is_path(command.operands);
    for (const auto& word : choices_for(command.operands, command.operands_help)) place.words[word];
  }
  return places;
}

/// Each of the three shells reads this as `text`.
std::string shell_word(std::string_view text) {
  std::string word = "'";
  for (const char c : text) {
    word += c == '\'' ? R"('\'')" : c == '\\' ? R"('\\')" : std::string(1, c);
  }
  return word + '\'';
}

/// Shell code for bash and zsh that sets `place` to the command in the words `$1` and `$2`.
std::string find_place(const std::map<std::string, Place>& places) {
  Words names;
  for (const auto& [name, place] : places) names.push_back(shell_word(name));
  return fmt::format(R"(  for place in "$1 $2" "$1" ''; do
    case $place in {}) break ;; esac
  done
)",
                     join(names, "|"));
}

/// The arms of a `case "$place/$previous"`, with what each shell offers there.
template <typename Offer>
std::string arms(const std::map<std::string, Place>& places, Offer offer) {
  std::string text;
  for (const auto& [name, place] : places) {
    for (const cli::Flag& flag : place.flags) {
      if (flag.value.empty()) continue;
      Place values{{}, {}, is_path(flag.value)};
      for (const auto& word : choices_for(flag.value, flag.help)) values.words[word];
      text += "    " + shell_word(name + "/--" + flag.name);
      if (flag.letter != 0) text += '|' + shell_word(name + "/-" + flag.letter);
      text += ") " + offer(values) + " ;;\n";
    }
    text += "    " + shell_word(name + '/') + "*) " + offer(place) + " ;;\n";
  }
  return text;
}

}  // namespace

std::string bash_completion(const Commands& commands) {
  const auto places = places_of(commands);
  const auto offer = [](const Place& place) {
    Words words;
    Words flags;
    for (const auto& [word, about] : place.words) words.push_back(word);
    for (const cli::Flag& flag : place.flags) flags.push_back("--" + flag.name);
    return fmt::format("words='{}' flags='{}' files={}", join(words, " "), join(flags, " "),
                       place.files);
  };
  return R"sh(_oncely() {
  local place words flags files current=$2 previous=$3
  [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
  set -- "${COMP_WORDS[@]:1:COMP_CWORD-1}" '' ''
)sh" + find_place(places) +
         "  case $place/$previous in\n" + arms(places, offer) + R"sh(  esac
  if [[ $current == -* ]]; then
    words=$flags
  elif $files; then
    compopt -o default 2>/dev/null
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}
complete -F _oncely oncely
)sh";
}

std::string zsh_completion(const Commands& commands) {
  const auto places = places_of(commands);
  const auto offer = [](const Place& place) {
    Words words;
    Words flags;
    for (const auto& [word, about] : place.words) {
      words.push_back(shell_word(about.empty() ? word : fmt::format("{}:{}", word, about)));
    }
    for (const cli::Flag& flag : place.flags) {
      flags.push_back(shell_word("--" + flag.name + ':' + flag.help));
    }
    return fmt::format("choices=({}) flags=({}) files={}", join(words, " "), join(flags, " "),
                       place.files);
  };
  return R"sh(#compdef oncely
  local place files
  local -a choices flags
  set -- ${words[2,CURRENT-1]} '' ''
)sh" + find_place(places) +
         "  case $place/${words[CURRENT-1]} in\n" + arms(places, offer) + R"sh(  esac
  if [[ $PREFIX == -* ]]; then
    _describe option flags
  elif $files; then
    _files
  else
    _describe word choices
  fi
)sh";
}

std::string fish_completion(const Commands& commands) {
  const auto places = places_of(commands);
  Words names;
  std::string rules;
  for (const auto& [name, place] : places) {
    names.push_back(shell_word(name));
    const std::string rule = fmt::format("complete -c oncely -n '__oncely_at \"{}\"'", name);
    if (place.files) rules += rule + " -F\n";
    for (const auto& [word, about] : place.words) {
      rules += fmt::format("{} -a {} -d {}\n", rule, word, shell_word(about));
    }
    for (const cli::Flag& flag : place.flags) {
      rules += fmt::format("{} -l {} -d {}", rule, flag.name, shell_word(flag.help));
      if (flag.letter != 0) rules += std::string(" -s ") + flag.letter;
      if (is_path(flag.value)) {
        rules += " -r -F";
      } else if (!flag.value.empty()) {
        rules += " -x -a " + shell_word(join(choices_for(flag.value, flag.help), " "));
      }
      rules += '\n';
    }
  }
  return fmt::format(R"(function __oncely_at
    set -l typed (commandline -opc)
    for place in "$typed[2] $typed[3]" "$typed[2]" ''
        if contains -- $place {}
            test "$place" = "$argv[1]"
            return
        end
    end
end
complete -c oncely -f
{})",
                     join(names, " "), rules);
}

}  // namespace oncely::manual
