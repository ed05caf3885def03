#pragma once

#include <oncely/result.hpp>

#include <cstdint>
#include <string_view>

namespace oncely {

/// Reads a Snowflake ID or a ticket, which must be decimal digits and nothing else.
Result<std::uint64_t> parse_decimal_id(std::string_view text) noexcept;

}  // namespace oncely
