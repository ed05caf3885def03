#include "cli/translate.hpp"

#include <fmt/core.h>

#include "cli/output.hpp"
#include "text/json.hpp"
#include "text/strings.hpp"

namespace oncely::cli {

int translate_each(const Arguments& arguments, std::string_view from, std::string_view to,
                   const Translation& translate) {
  refuse_reading_flags_with_operands(arguments);
  const bool json = arguments.has("json");
  int status = exit_done;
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
      note(fmt::format("{}: {}", in_quotes(text), result.error().message()));
    }
  };
  for (const std::string& operand : arguments.operands) {
    show(operand, is_json(trim(operand)) ? json_member(operand, from) : operand);
  }
  if (!arguments.operands.empty()) return status;
  InputFile input("-");
  IdReader reader = id_reader(input, arguments, std::string(from));
  for (IdText item; reader.next(item);) {
    if (item.problem.empty()) {
      show(reader.object().value_or(item.text), std::string(item.text));
    } else {
      show(item.text, Error(ErrorCode::invalid_id, std::string(item.problem)));
    }
  }
  return status;
}

}  // namespace oncely::cli
