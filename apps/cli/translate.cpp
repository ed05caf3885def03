#include "cli/translate.hpp"

#include <fmt/core.h>

#include "cli/output.hpp"
#include "tables/input_file.hpp"
#include "tables/line_reader.hpp"
#include "text/json.hpp"
#include "text/strings.hpp"

namespace oncely::cli {
namespace {

Result<std::string> translate_one(std::string_view text, std::string_view member,
                                  const Translation& translate) {
  const auto fields = text.starts_with('{') ? JsonFields::parse(text) : std::nullopt;
  if (!fields) return translate(text);
  if (const auto value = fields->as_text(member)) return translate(*value);
  return Error(
      ErrorCode::invalid_id,
      fmt::format("the object has no member \"{}\" that is a string or a whole number", member));
}

}  // namespace

int translate_each(const Arguments& arguments, std::string_view from, std::string_view to,
                   const Translation& translate) {
  const bool json = arguments.has("json");
  int status = exit_done;
  const auto show = [&](std::string_view text) {
    const Result<std::string> result = translate_one(trim(text), from, translate);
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
  for (const std::string& operand : arguments.operands) show(operand);
  if (!arguments.operands.empty()) return status;
  InputFile input("-");
  const auto read = [&input](std::span<char> into) {
    flush_output();  // the other end of a pipe may wait for an answer before it sends more
    return input.read(into);
  };
  LineReader lines(read, input.name());
  for (std::string_view line; lines.next(line);) {
    if (!trim(line).empty()) show(line);
  }
  return status;
}

}  // namespace oncely::cli
