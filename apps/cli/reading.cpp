#include "cli/reading.hpp"

#include "cli/output.hpp"
#include "text/word_list.hpp"

namespace oncely::cli {

std::vector<Flag> reading_flags() {
  return {{"column", "NAME", "The column or JSON member with the IDs; a number counts from 1"},
          with_choices({"format", "FORMAT", "Read as " + word_list(format_names(), "or")},
                       format_names())};
}

void refuse_reading_flags_with_operands(const Arguments& arguments) {
  for (const Flag& flag : reading_flags()) {
    if (!arguments.has(flag.name) || arguments.operands.empty()) continue;
    wrong_usage("--" + flag.name + " applies to standard input; give a file as: < FILE");
  }
}

IdReader id_reader(InputFile& file, const Arguments& arguments, std::string member) {
  const auto read = [&file](std::span<char> into) {
    flush_output();
    return file.read(into);
  };
  std::optional<std::string> column = arguments.text("column");
  if (column) column = member = trim(*column);
  if (member.empty()) wrong_usage("--column needs a name, or a number from 1");
  return {read, file.name(), {column, arguments.text("format"), member, file.is_terminal(), note}};
}

}  // namespace oncely::cli
