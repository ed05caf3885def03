#include "cli/spilling.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "os/host.hpp"
#include "text/strings.hpp"

namespace oncely::cli {
namespace {

Result<std::uint64_t> parse_size(const std::string& text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::string unit = lower(trim(text.substr(digits)));
  unsigned shift = 0;
  for (const std::string letter : {"", "k", "m", "g", "t"}) {
    if (unit == letter || unit == letter + "b" || unit == letter + "ib") {
      const auto count = parse_number(text.substr(0, digits), 1, std::uint64_t{1} << (40 - shift));
      if (count && *count << shift >= 1U << 20U) return *count << shift;
    }
    shift += 10;
  }
  return bad_argument(in_quotes(text) +
                      " is no size from 1MiB to 1TiB; write it like 256MiB or 4GiB");
}

}  // namespace

std::vector<Flag> spilling_flags(std::string_view default_memory) {
  return {{"memory", "SIZE",
           fmt::format("Use at most this much, and a temporary file beyond (default: {})",
                       default_memory)},
          {"temp-dir", "FOLDER", "Where that file goes (default: $TMPDIR, or /tmp)"}};
}

std::uint64_t memory_limit(const Arguments& arguments, std::string_view default_memory) {
  return arguments.get("memory", parse_size)
      .value_or(parse_size(std::string(default_memory)).value());
}

std::string temp_folder(const Arguments& arguments) {
  if (const auto folder = arguments.text("temp-dir")) {
    // The folder is checked now, because it may not be needed until an hour into the input.
    if (folder->empty() || access((*folder + "/.").c_str(), W_OK) != 0) {
      wrong_usage(fmt::format("--temp-dir: cannot write in {}: {}", in_quotes(*folder),
                              os::system_message(folder->empty() ? ENOENT : errno)));
    }
    return *folder;
  }
  return os::environment("TMPDIR").value_or("/tmp");
}

}  // namespace oncely::cli
