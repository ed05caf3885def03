#include "tables/json_lines.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include "text/strings.hpp"

namespace oncely {
namespace {

Error invalid(std::string why) { return {ErrorCode::invalid_id, std::move(why)}; }

// With nlohmann-json, which reads the registry's records, an audit takes many times as long.
Result<std::string> member_text(std::string_view object, std::string_view key, bool fractions) {
  thread_local simdjson::dom::parser parser;
  simdjson::dom::object members;
  if (const auto failure = parser.parse(object.data(), object.size()).get(members)) {
    return invalid(failure == simdjson::NUMBER_ERROR
                       ? "the line has a number that is malformed or over 64 bits; quote it"
                       : "the line is not one whole JSON object");
  }
  std::optional<simdjson::dom::element> found;
  for (const auto& [name, value] : members) {
    if (name != key) continue;
    if (found) return invalid("the object has the member " + in_quotes(key) + " twice");
    found = value;
  }
  // MongoDB wraps a value in an object that names its type, as in {"$oid": "..."}.
  if (simdjson::dom::object wrapper; found && found->get(wrapper) == simdjson::SUCCESS &&
                                     wrapper.size() == 1 &&
                                     wrapper.begin().key().starts_with('$')) {
    found = wrapper.begin().value();
  }
  if (found && found->is_string()) return std::string(std::string_view(*found));
  if (found && found->is_uint64()) return std::to_string(std::uint64_t(*found));
  if (found && found->is_int64()) return std::to_string(std::int64_t(*found));
  if (found && found->is_double() && fractions) return fmt::format("{}", double(*found));
  return invalid(
      fmt::format("the object has no member {} that is a string or a {}; name it by --column",
                  in_quotes(key), fractions ? "number" : "whole number"));
}

}  // namespace

bool is_json(std::string_view text) {
  return text.starts_with('{') && trim(text.substr(1)).starts_with('"');
}

Result<std::string> json_member(std::string_view object, std::string_view key) {
  return member_text(object, key, false);
}

Result<std::string> json_time(std::string_view object, std::string_view key) {
  return member_text(object, key, true);
}

}  // namespace oncely
