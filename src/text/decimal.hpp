#pragma once

#include <oncely/result.hpp>

#include <cstdint>
#include <string_view>

namespace oncely {

/// The text form of Snowflake IDs and tickets: decimal digits and nothing else.
Result<std::uint64_t> parse_decimal_id(std::string_view text) noexcept;

}  // namespace oncely
