#pragma once

#include <oncely/result.hpp>

#include <cstddef>
#include <string>

namespace oncely::os {

/// A whole file of at most `limit` bytes, such as a password or a configuration.
Result<std::string> read_small_file(const std::string& path, std::size_t limit);

/// `path` from the current folder, unless it is absolute already.
Result<std::string> absolute_path(const std::string& path);

}  // namespace oncely::os
