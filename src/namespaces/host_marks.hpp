#pragma once

// Each user of a host has their own `local` registry, whose folder can be deleted while generators
// run. So on `local` a grant needs a second mark, in a file that the whole host shares. That mark
// follows the same rule as a slot's: a grant starts at or above the mark, and raises it first.
//
// The file has a header of 16 bytes, and then each node's mark in Unix milliseconds. It need not
// survive a reboot, because a generator that finds a new file first waits out any ticks that
// earlier processes may have borrowed.

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "registry/registry.hpp"

namespace oncely {

/// This environment variable names a folder for the file, in place of `os::host_wide_folder`.
inline constexpr const char* shared_folder_variable = "ONCELY_LOCAL_SHARED";

struct HostMarksFile {
  std::string path;
  std::chrono::milliseconds age{};
};

/// Finds or creates a namespace's file. It returns nothing if this host has no folder to share.
Result<std::optional<HostMarksFile>> find_host_marks(std::string_view namespace_name);

/// Examines the file for `doctor`. If the file is missing, it returns nothing and creates none.
std::optional<Finding> examine_host_marks(std::string_view namespace_name);

/// Raises the node's mark in the file `path` to `until`, for a backfill that begins at `from`. It
/// returns false, and changes nothing, if the mark is above `from`.
Result<bool> raise_host_mark(const std::string& path, std::uint32_t node, WallTime from,
                             WallTime until, const Deadline& deadline);

/// Says whose slots a connection writes. The service writes those of many clients, and remembers
/// none. So there, a mark in the file counts as its own if it equals the mark of the node's slot.
enum class MarksOf : std::uint8_t { this_process, clients };

/// Wraps `registry`, so that a write of a slot must first set the node's mark in the file `path`.
std::unique_ptr<Registry> with_host_marks(std::shared_ptr<Registry> registry, std::string path,
                                          const Layout& layout,
                                          MarksOf whose = MarksOf::this_process);

}  // namespace oncely
