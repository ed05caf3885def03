#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "server/limits.hpp"

namespace oncely::server {

/// One command in the Redis protocol: an array of bulk strings, or a line of words as typed.
struct RespCommand {
  std::size_t size = 0;         ///< Its length in bytes, or 0 if it is still incomplete.
  const char* error = nullptr;  ///< If set, the input is malformed or over a limit.
  std::size_t count = 0;        ///< The number of words, which is 0 for a blank line.
  std::array<std::string_view, limits::resp_arguments> words;  ///< They point into the input.
};

/// Reads the first command of `input`. It allocates nothing, and decides within `resp_frame` bytes.
RespCommand parse_resp(std::string_view input) noexcept;

}  // namespace oncely::server
