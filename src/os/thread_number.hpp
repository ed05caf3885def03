#pragma once

#include <cstddef>

namespace oncely::os {

inline constexpr std::size_t thread_numbers = 256;

/// Returns a number below `thread_numbers` for this thread. It is the lowest that no live thread
/// had when this one first asked. If all are in use, threads share numbers.
std::size_t thread_number() noexcept;

}  // namespace oncely::os
