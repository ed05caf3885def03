#pragma once

#include <oncely/result.hpp>

#include <cstddef>
#include <string>

namespace oncely::os {

/// Reads a whole file, such as a password file. Fails if it has more than `limit` bytes.
Result<std::string> read_small_file(const std::string& path, std::size_t limit);

/// Resolves a relative `path` against the current folder.
Result<std::string> absolute_path(const std::string& path);

}  // namespace oncely::os
