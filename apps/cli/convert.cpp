#include <oncely/ulid.hpp>
#include <oncely/uuid.hpp>

#include <fmt/core.h>

#include "cli/options.hpp"
#include "cli/reading.hpp"
#include "diagnostics/try.hpp"
#include "kinds/catalogue.hpp"
#include "text/strings.hpp"
#include "wide/bits.hpp"

namespace oncely::cli {
namespace {

Result<std::string> convert(std::string_view text, const std::string& form) {
  const Format& format = format_of(text);
  if (format.bytes != sizeof(Uuid::Bytes)) {
    if (!format.parse(text)) {
      return Error(ErrorCode::invalid_id,
                   "it is no UUID, which has 32 or 36 characters, and no ULID, which has 26");
    }
    return Error(
        ErrorCode::invalid_id,
        fmt::format(
            "a {} does not have the 128 bits of a UUID or a ULID; oncely inspect shows its hex",
            format.name));
  }
  const IdWords words = TRY(format.parse(text));
  const Uuid::Bytes bytes = wide::join_halves(words[0], words[1]);
  if (form == "hex") return to_hex(bytes);
  return form == "uuid" ? Uuid(bytes).to_string() : Ulid(bytes).to_string();
}

int run(Arguments& arguments) {
  const std::string form = lower(arguments.text("to").value_or(""));
  if (form != "uuid" && form != "ulid" && form != "hex") {
    wrong_usage("convert needs --to uuid, --to ulid or --to hex");
  }
  return translate_each(arguments, "id", form,
                        [&](std::string_view text) { return convert(text, form); });
}

}  // namespace

Command convert_command() {
  return {"convert",
          "Write the same 128 bits as a UUID, a ULID or hex",
          std::vector{with_choices({"to", "FORM", "uuid, ulid or hex"}, {"uuid", "ulid", "hex"}),
                      json_flag()} +
              reading_flags(),
          R"(No bit changes, so a ULID written as a UUID has no meaningful version.

Examples:
  oncely convert --to uuid 01ARZ3NDEKTSV4RRFFQ69G5FAV
  oncely new uuid7 -n 2 | oncely convert --to ulid)",
          run,
          {"ID...", "With none, IDs are read from standard input"}};
}

}  // namespace oncely::cli
