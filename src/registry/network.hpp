#pragma once

// These calls wait for the network under a deadline. Another thread may `fork` while they wait.

#include <functional>
#include <string>
#include <vector>

#include <oncely/registry.hpp>
#include "url/url.hpp"

namespace oncely {

constexpr const char* no_answer = "no answer in time";
constexpr const char* unknown_host = "cannot resolve the host name";

/// Returns the events that `poll` reports for the socket, or 0 once the deadline has passed.
int await_socket(int socket, int events, const Deadline& deadline);

/// Runs a call that cannot be interrupted on a thread of its own, and returns whether it ended in
/// time. A late call keeps running, so `call` must own everything that it touches.
bool run_aside(std::function<void()> call, const Deadline& deadline);

/// Returns the host's numeric addresses, or none if it has none or time ran out. We resolve names
/// ourselves because the client libraries would wait for the name server without a limit.
std::vector<std::string> resolve(const std::string& host, const Deadline& deadline);

/// Sends `request` to a numeric address, and returns what comes back until the server hangs up. It
/// stops reading at 1 MiB, and returns an empty string if the request cannot be sent.
std::string send_and_receive(const Endpoint& server, std::string_view request,
                             const Deadline& deadline);

}  // namespace oncely
