#pragma once

// Each user of a host has a `local` registry of their own, and a folder can be deleted while its
// generators run. So on `local` a grant needs a second mark, in a file that the whole host shares.
// It is kept by the same rule as a slot's: a grant starts at or above it, and raises it first.
//
// The file has a header of 16 bytes, and then for each node a mark in Unix milliseconds. It need
// not outlast the host: whoever makes it anew waits out what earlier processes may have borrowed.

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "registry/registry.hpp"

namespace oncely {

/// The variable that names another folder for the file than /dev/shm.
inline constexpr const char* shared_folder_variable = "ONCELY_LOCAL_SHARED";

struct HostMarksFile {
  std::string path;
  std::chrono::milliseconds age{};
};

/// Finds or creates the file of a namespace. Nothing if this host has no folder to share.
Result<std::optional<HostMarksFile>> find_host_marks(std::string_view namespace_name);

/// For `doctor`. It creates nothing, and finds nothing if there is no such file.
std::optional<Finding> examine_host_marks(std::string_view namespace_name);

/// `registry`, with every write of a slot made to depend on the mark in the file at `path`.
std::unique_ptr<Registry> with_host_marks(std::unique_ptr<Registry> registry, std::string path,
                                          const Layout& layout);

}  // namespace oncely
