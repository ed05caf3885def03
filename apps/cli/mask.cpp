// The commands `mask` and `unmask`.

#include <oncely/mask.hpp>

#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/reading.hpp"
#include "diagnostics/try.hpp"
#include "kinds/catalogue.hpp"
#include "kinds/pasted.hpp"
#include "text/json.hpp"

namespace oncely::cli {
namespace {

std::vector<Flag> key_flags() {
  const Flag file{"key-file", "FILE", "One key a line: the first masks, and all unmask", true};
  return std::vector{file, json_flag()} + reading_flags();
}

Masker chosen_masker(const Arguments& arguments) {
  const auto path = arguments.text("key-file");
  if (!path)
    wrong_usage(
        "--key-file is needed; make one with: (umask 077; oncely mask --new-key > mask.key)");
  const auto masker = Masker::try_open(*path);
  if (masker) return *masker;
  const Error& error = masker.error();
  Error(error.code(), arguments.given.at("key-file").origin + ": " + error.what()).raise();
}

int print_new_key(const Arguments& arguments) {
  if (arguments.has_flag("key-file") || !arguments.operands.empty()) {
    wrong_usage(
        "--new-key only prints a key; to rotate, add it as the last line on every host, then move "
        "it first");
  }
  const std::string key = Masker::new_key();
  print_line(arguments.has("json") ? JsonWriter().text("key", key).str() : key);
  return exit_done;
}

int run_mask(Arguments& arguments) {
  if (arguments.has("new-key")) return print_new_key(arguments);
  const Masker masker = chosen_masker(arguments);
  NumberColumn column(number_text(arguments), arguments.operands.empty());
  const auto mask = [&](std::string_view text) -> Result<std::string> {
    const std::string clean = cleaned(text);
    if (const Format& format = format_of(clean); !format.uses_layout && format.parse(clean)) {
      return Error(ErrorCode::invalid_id,
                   "only a 64-bit ID can be masked; for 128 bits with nothing to hide, use uuid4");
    }
    return masker.try_mask(TRY(column.read(clean)));
  };
  return translate_each(arguments, "id", "token", mask);
}

int run_unmask(Arguments& arguments) {
  const Masker masker = chosen_masker(arguments);
  const auto unmask = [&](std::string_view token) -> Result<std::string> {
    return TRY(masker.try_unmask(token)).to_string();
  };
  return translate_each(arguments, "token", "id", unmask);
}

}  // namespace

Command mask_command() {
  return {"mask",
          "Hide Snowflake IDs in opaque tokens",
          key_flags() + std::vector<Flag>{number_text_flag(),
                                          {"new-key", "", "Print a new random key instead"}},
          R"(A token hides the ID's time, node and sequence. It is no access check.

Examples:
  (umask 077; oncely mask --new-key > mask.key)
  oncely mask --key-file mask.key 1541815603606036480)",
          run_mask,
          {"ID...", "With none, IDs are read from standard input"}};
}

Command unmask_command() {
  return {"unmask",
          "Turn tokens back into Snowflake IDs",
          key_flags(),
          R"(A token that was altered, or made under a key that is not in the file, is refused.

Examples:
  oncely new | oncely mask --key-file mask.key | oncely unmask --key-file mask.key)",
          run_unmask,
          {"TOKEN...", "With none, tokens are read from standard input"}};
}

}  // namespace oncely::cli
