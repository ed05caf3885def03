#pragma once

#include <oncely/error.hpp>

#include <cstdint>
#include <span>
#include <string>

namespace oncely::os {

/// Fills `bytes` from `getrandom`, or from /dev/urandom where that call is missing or refused.
/// Throws Error if neither works: there is no weaker fallback.
void fill_with_entropy(std::span<std::uint8_t> bytes);

/// The same without throwing, and the error that stands for its failure.
[[nodiscard]] bool try_fill_with_entropy(std::span<std::uint8_t> bytes) noexcept;
Error entropy_error() noexcept;

std::uint64_t random_number();

/// Returns 128 random bits in hex.
std::string random_token();

}  // namespace oncely::os
