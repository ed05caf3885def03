#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <thread>

namespace oncely::os {

std::string host_name();

/// The low 32 bits of the first address that is not loopback, IPv4 before IPv6.
std::optional<std::uint32_t> host_address_bits();

/// Whether a container runtime has left one of its usual signs.
bool in_container();

/// The variable's value, unless it is unset or empty.
std::optional<std::string> environment(const std::string& name);

/// The system's message for the `errno` value `code`.
std::string system_message(int code);

/// Starts a thread with every signal blocked, so that it never takes one meant for the program.
std::thread start_quiet_thread(std::function<void()> body);

}  // namespace oncely::os
