#pragma once

// The flags of the commands that keep in a temporary file what does not fit in memory.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cli/command.hpp"

namespace oncely::cli {

/// Returns --memory and --temp-dir. `default_memory` is a size such as "1GiB".
std::vector<Flag> spilling_flags(std::string_view default_memory);
std::uint64_t memory_limit(const Arguments& arguments, std::string_view default_memory);
std::string temp_folder(const Arguments& arguments);

}  // namespace oncely::cli
