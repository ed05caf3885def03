#include <oncely/version.hpp>

#include "manual.hpp"
#include "options/environment.hpp"
#include "text/strings.hpp"

namespace oncely::manual {
namespace {

/// Escapes a line so that roff prints it unchanged, and examples can be pasted from the page.
std::string line(std::string_view text) {
  std::string escaped = "\\&";
  for (const char c : text) {
    switch (c) {
      case '\\': escaped += "\\e"; break;
      case '-': escaped += "\\-"; break;
      case '\'': escaped += "\\(aq"; break;
      case '`': escaped += "\\(ga"; break;
      case '~': escaped += "\\(ti"; break;
      default: escaped += c;
    }
  }
  return escaped + '\n';
}

std::string entry(const std::string& term, const std::string& meaning) {
  return ".TP\n.B\n" + line(term) + line(meaning);
}

/// Formats a command's notes. Indented lines are examples or tables, so they are not refilled.
std::string notes(std::string_view text) {
  std::string page = ".PP\n";
  for (const std::string_view row : split(text, '\n')) {
    if (row.empty()) {
      page += ".PP\n";
    } else {
      page += row.starts_with(' ') ? ".nf\n" + line(row) + ".fi\n" : line(row);
    }
  }
  return page;
}

std::string section(const cli::Command& command) {
  std::string page =
      ".SS\n" +
      line("oncely " + command.name + " [OPTION]..." +
           (command.operands.name.empty() ? "" : " [" + command.operands.name + ']')) +
      line(command.summary + '.');
  if (!command.operands.name.empty()) page += entry(command.operands.name, command.operands.help);
  for (const cli::Flag& flag : command.flags) {
    std::string term = flag.letter != 0 ? std::string{'-', flag.letter, ',', ' '} : "";
    term += "--" + flag.name + (flag.value.empty() ? "" : ' ' + flag.value);
    page +=
        entry(term, flag.help + (flag.configurable ? " [" + variable_for(flag.name) + ']' : ""));
  }
  return page + notes(command.notes);
}

}  // namespace

std::string man_page(const Commands& commands) {
  std::string page = std::string(R"(.TH ONCELY 1 "" "Oncely )") + version() + R"(" "User Commands"
.nh
.ad l
.SH NAME
oncely \- mint IDs that never repeat, and decode them
.SH SYNOPSIS
.B oncely
COMMAND [OPTION]... [OPERAND]...
.br
.B oncely
\-\-help | \-\-version
.SH DESCRIPTION
Results go to standard output, and all else to standard error.
An option with a variable in brackets is also read from that variable and from the \-\-config file.
A flag beats a variable, which beats the file.
.SH COMMANDS
)";
  for (const cli::Command& command : commands) {
    if (command.run != nullptr) page += section(command);
  }
  return page + ".SH EXIT STATUS\n0 when done, 1 after a failure or a fault, 2 for wrong usage.\n";
}

}  // namespace oncely::manual
