#pragma once

#include <oncely/result.hpp>

#include <cstddef>
#include <string>

namespace oncely::os {

/// A whole file of at most `limit` bytes, such as a password or a configuration.
Result<std::string> read_small_file(const std::string& path, std::size_t limit);

}  // namespace oncely::os
