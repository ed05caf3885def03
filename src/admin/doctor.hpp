#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "admin/fleet.hpp"
#include "os/platform.hpp"
#include "registry/registry.hpp"

namespace oncely {

Finding judge_ntp(const std::optional<os::NtpState>& state);

/// Judges the clock offsets, the floor, the free nodes, the lifetime, counters and corrupt records.
std::vector<Finding> judge_fleet(const Fleet& fleet);

/// Runs every check of this host, a registry and its namespace. It writes and creates nothing. A
/// finding of Severity::error is a fault.
std::vector<Finding> diagnose(Registry& registry, std::chrono::milliseconds timeout);

std::string to_json(const Finding& finding);

}  // namespace oncely
