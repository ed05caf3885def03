#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "admin/fleet.hpp"
#include "registry/registry.hpp"

namespace oncely {

/// What the kernel knows of the clock's discipline.
struct NtpState {
  bool synchronised = false;
  std::chrono::microseconds estimated_error{};
};

/// Nothing if the kernel does not tell. It changes nothing.
std::optional<NtpState> read_ntp_state();

Finding judge_ntp(const std::optional<NtpState>& state);

/// Clock offsets, the floor, free nodes, lifetime, counters and corrupt records.
std::vector<Finding> judge_fleet(const Fleet& fleet);

/// Every check of this host, a registry and its namespace. It writes and creates nothing.
/// A finding of Severity::error is a fault.
std::vector<Finding> diagnose(Registry& registry, std::chrono::milliseconds timeout);

std::string to_json(const Finding& finding);

}  // namespace oncely
