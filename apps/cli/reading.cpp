#include "cli/reading.hpp"

#include <utility>

#include "cli/options.hpp"
#include "cli/output.hpp"
#include "diagnostics/try.hpp"
#include "kinds/catalogue.hpp"
#include "kinds/spellings.hpp"
#include "tables/json_lines.hpp"
#include "text/json.hpp"
#include "text/word_list.hpp"

namespace oncely::cli {

std::vector<Flag> reading_flags(const std::string& content) {
  return {{"column", "NAME",
           "The column or JSON member with the " + content + "; a number counts from 1"},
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
  return table_reader(file, reader_options(file, arguments, std::move(member)));
}

ReaderOptions reader_options(const InputFile& file, const Arguments& arguments,
                             std::string member) {
  std::optional<std::string> column = arguments.text("column");
  if (column) column = member = trim(*column);
  if (member.empty()) wrong_usage("--column needs a name, or a number from 1");
  return {column, arguments.text("format"), member, file.is_terminal(), note};
}

IdReader table_reader(InputFile& file, ReaderOptions options) {
  const auto read = [&file](std::span<char> into) {
    flush_output();
    return file.read(into);
  };
  return {read, file.name(), std::move(options)};
}

std::vector<Flag> time_zone_flags() {
  return {zone_flag(), {"time-zone", "ZONE", "Another name for --zone"}};
}

Flag number_text_flag() {
  return with_choices({"text", "FORM",
                       "How the input writes 64-bit IDs, where digits alone could be " +
                           word_list(number_text_names(), "or")},
                      number_text_names());
}

std::optional<NumberText> number_text(const Arguments& arguments) {
  return arguments.get("text", parse_number_text);
}

std::optional<NumberText> NumberColumn::doubt_about(std::string_view text) const {
  return numbers_ ? std::nullopt : other_number_text(text);
}

Result<void> NumberColumn::admit(const FoundId& found) {
  return is_file_ || numbers_ ? keep_to_one_text(numbers_, found) : Result<void>();
}

Result<Id> NumberColumn::read(std::string_view text) {
  const FoundId found = TRY(read_id(text, numbers_.value_or(NumberText::decimal)));
  if (!found.format->uses_layout) {
    return Error(ErrorCode::invalid_id, "its kind is " + std::string(found.format->name) +
                                            ", and only a 64-bit ID will do");
  }
  if (const std::string warning = numbers_ ? "" : zero_padding_warning(text);
      !warning.empty() && !std::exchange(noted_, true)) {
    note("warning: " + warning);
  }
  TRY(admit(found));
  return Id(found.words[0]);
}

int translate_each(const Arguments& arguments, std::string_view from, std::string_view to,
                   const Translation& translate) {
  refuse_reading_flags_with_operands(arguments);
  const bool json = arguments.has("json");
  int status = exit_done;
  std::string where;
  const auto show = [&](std::string_view text, const Result<std::string>& id) {
    const Result<std::string> result = id ? translate(trim(*id)) : id;
    if (!result && result.error().code() != ErrorCode::invalid_id) result.error().raise();
    if (!result) status = exit_failed;
    if (json) {
      print_line(JsonWriter()
                     .text("input", text)
                     .text(result ? to : "error", result ? *result : result.error().message())
                     .str());
    } else if (result) {
      print_line(*result);
    } else {
      flush_output();
      note(where + in_quotes(text) + ": " + result.error().what());
    }
  };
  for (const std::string& operand : arguments.operands) {
    show(operand, is_json(trim(operand)) ? json_member(operand, from) : operand);
  }
  if (!arguments.operands.empty()) return status;
  InputFile input("-");
  IdReader reader = id_reader(input, arguments, std::string(from));
  for (IdText item; reader.next(item);) {
    where = "stdin:" + std::to_string(item.line) + ": ";
    if (item.problem.empty()) {
      show(reader.object().value_or(item.text), std::string(item.text));
    } else {
      show(item.text, Error(ErrorCode::invalid_id, std::string(item.problem)));
    }
  }
  return status;
}

}  // namespace oncely::cli
