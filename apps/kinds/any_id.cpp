#include "kinds/any_id.hpp"

#include <fmt/core.h>

#include "text/alphabet.hpp"
#include "text/strings.hpp"

namespace oncely {
namespace {

template <typename T>
Result<AnyId> parse_as(std::string_view text) {
  const auto id = T::parse(text);
  if (!id) return id.error();
  return AnyId(*id);
}

/// Its length is that of one of a UUID's forms, or it starts as only a UUID does.
bool meant_as_uuid(std::string_view text) {
  for (const std::size_t length : {32U, 34U, 36U, 38U}) {
    if (text.size() == length) return true;
  }
  return text.starts_with('{') || lower(text.substr(0, 4)) == "urn:" ||
         (text.size() > Id::max_chars && text[8] == '-');
}

}  // namespace

Result<AnyId> parse_any_id(std::string_view text) {
  if (text.size() == Ulid::max_chars) return parse_as<Ulid>(text);
  if (text.size() == Ksuid::max_chars) return parse_as<Ksuid>(text);
  if (meant_as_uuid(text)) return parse_as<Uuid>(text);
  auto id = parse_as<Id>(text);
  const bool word = base62.leading_digits(text) == text.size() &&
                    text.find_first_not_of("0123456789") != std::string_view::npos;
  if (id || !word || text.size() <= Id::max_chars) return id;
  if (text.size() == Masker::token_chars) {
    return Error(ErrorCode::invalid_id,
                 "22 letters and digits may be a masked token; read it with oncely unmask");
  }
  return Error(ErrorCode::invalid_id,
               fmt::format("it has {} characters: a ULID has 26, a KSUID 27, and a UUID 32 or 36",
                           text.size()));
}

std::string_view kind_name(const AnyId& id) {
  constexpr std::array<std::string_view, 4> names{"snowflake", "uuid", "ulid", "ksuid"};
  return names.at(id.index());
}

}  // namespace oncely
