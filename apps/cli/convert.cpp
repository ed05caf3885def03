#include <oncely/typeid.hpp>

#include <fmt/core.h>

#include <algorithm>

#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/reading.hpp"
#include "diagnostics/try.hpp"
#include "kinds/catalogue.hpp"
#include "kinds/inspection.hpp"
#include "kinds/spellings.hpp"
#include "text/word_list.hpp"

namespace oncely::cli {
namespace {

std::vector<std::string_view> form_names() {
  std::vector<std::string_view> names;
  for (const Format& format : formats()) {
    if (!format.uses_layout) names.push_back(format.name);
  }
  names.insert(names.end(), number_text_names().begin(), number_text_names().end());
  return names;
}

class Converter {
 public:
  Converter(const Arguments& arguments, std::string form)
      : form_(std::move(form)),
        format_(find_format(form_)),
        column_(number_text(arguments), arguments.operands.empty()) {
    arguments.apply("prefix", [this](const std::string& prefix) {
      if (format_ == nullptr || !format_->prefixed) wrong_usage("it applies only to --to typeid");
      TypeId::make(prefix, Uuid()).value();
      prefix_ = prefix.empty() ? prefix : prefix + '_';
    });
  }

  Result<std::string> convert(std::string_view text) {
    const std::string clean = cleaned(text);
    const FoundId found = TRY(read_one(clean));
    warn_once(clean, found);
    if (form_ == "hex") return found.hex();
    const std::size_t bytes = format_ != nullptr ? format_->bytes : sizeof(Id);
    if (found.format->bytes != bytes) {
      return Error(
          ErrorCode::invalid_id,
          fmt::format("its kind, {}, has {} bits, and {} needs {} bits; --to hex takes any ID",
                      found.format->name, found.format->bytes * 8, form_, bytes * 8));
    }
    if (format_ == nullptr) return number_as(found.words[0], parse_number_text(form_).value());
    if (!format_->prefixed) return format_->to_text(found.words);
    return prefix_.value_or(found.format == format_ ? found.prefix : "") +
           format_->to_text(found.words);
  }

 private:
  Result<FoundId> read_one(const std::string& text) {
    // Nobody converts decimal to decimal, and a decimal ID seldom starts with a zero.
    if (const auto other = column_.doubt_about(text);
        other && (form_ == "decimal" || text.starts_with('0'))) {
      return Error(
          ErrorCode::invalid_id,
          fmt::format(
              "it can be read as decimal or as {0}; say which with --text decimal or --text {0}",
              to_string(*other)));
    }
    const auto read = read_pasted(text, {Layout(), os::wall_now(), column_.numbers()});
    // The error of a text that resembles nothing is about 64-bit IDs.
    if (!read && format_ != nullptr && format_->bytes == sizeof(Uuid) &&
        format_of(text).uses_layout && !text.ends_with('=')) {
      return Error(
          ErrorCode::invalid_id,
          "it is no UUID, which has 32 or 36 characters, no ULID, which has 26, and no TypeID");
    }
    const auto all = TRY(read);
    if (all.size() > 1) {
      return Error(
          ErrorCode::invalid_id,
          fmt::format("it holds {} IDs, which oncely inspect shows; give one of them", all.size()));
    }
    TRY(column_.admit(all.front()));
    return all.front();
  }

  /// Says so the first time that a text was read in a way that may not be the one meant.
  void warn_once(std::string_view text, const FoundId& found) {
    if (warned_) return;
    std::string warning;
    if (found.inside_text) {
      warning = "only its part " + found.text() + " was converted";
    } else if (form_ == "decimal" && found.format->uses_layout &&
               Id(found.words[0]).to_int64() < 0) {
      warning = fmt::format(
          "its sign bit is set, and decimal is written without a sign; a BIGINT holds it as {}",
          Id(found.words[0]).to_int64());
    } else if (found.spelling != Spelling::usual && !found.format->uses_layout) {
      const Inspection inspection = inspect(found, {Layout(), os::wall_now()});
      if (found.spelling == Spelling::unmarked_base64) warning = unmarked_base64_warning;
      if (inspection.may_be_swapped) warning = inspection.warning;
    }
    warned_ = !warning.empty();
    if (warned_) note(fmt::format("warning: {}: {}", in_quotes(text), warning));
  }

  std::string form_;
  const Format* format_;  // It is null for a way to write 64 bits.
  NumberColumn column_;
  std::optional<std::string> prefix_;
  bool warned_ = false;
};

int run(Arguments& arguments) {
  const std::string form = lower(arguments.text("to").value_or(""));
  if (std::ranges::count(form_names(), form) == 0) {
    wrong_usage("convert needs --to and one of " + word_list(form_names(), "or"));
  }
  Converter converter(arguments, form);
  return translate_each(arguments, "id", form,
                        [&](std::string_view text) { return converter.convert(text); });
}

}  // namespace

Command convert_command() {
  return {
      "convert",
      "Write the same bits in another form",
      std::vector{with_choices({"to", "FORM", word_list(form_names(), "or")}, form_names()),
                  Flag{"prefix", "NAME", "For typeid: the prefix, such as user"},
                  number_text_flag(), json_flag()} +
          reading_flags(),
      R"(A Snowflake ID becomes decimal, base32 or hex. A UUID, a ULID and a TypeID become one another,
or hex. No bit changes, so a ULID written as a UUID has no meaningful version.

Examples:
  oncely convert --to base32 392377999526722829
  oncely convert --to decimal 0AWG1PRQQFZ8D
  oncely convert --to uuid 01ARZ3NDEKTSV4RRFFQ69G5FAV 'yO2rw/c4TKO2jauSqRR4ow=='
  oncely new uuid7 -n 2 | oncely convert --to typeid --prefix user)",
      run,
      {"ID...", "With none, IDs are read from standard input"}};
}

}  // namespace oncely::cli
