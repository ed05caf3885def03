#pragma once

#include <oncely/ids.hpp>

#include <string_view>
#include <variant>

namespace oncely {

using AnyId = std::variant<Id, Uuid, Ulid, Ksuid>;

/// Reads an ID of any kind. Length decides first: 26 characters are a ULID even if all are digits.
Result<AnyId> parse_any_id(std::string_view text);

/// "snowflake", "uuid", "ulid" or "ksuid".
std::string_view kind_name(const AnyId& id);

}  // namespace oncely
