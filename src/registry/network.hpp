#pragma once

// Waiting for the network under a deadline. A `fork` in another thread may go ahead meanwhile.

#include <functional>
#include <string>
#include <vector>

#include <oncely/registry.hpp>
#include "url/url.hpp"

namespace oncely {

constexpr const char* no_answer = "no answer in time";
constexpr const char* unknown_host = "cannot resolve the host name";

/// What `poll` reports for the socket, or 0 once the deadline has passed.
int await_socket(int socket, int events, const Deadline& deadline);

/// Runs a call that cannot be interrupted on a thread of its own, and says whether it ended in
/// time. If not it runs on, so it must own all that it touches.
bool run_aside(std::function<void()> call, const Deadline& deadline);

/// The host's numeric addresses; none if it has none or time ran out. Client libraries would wait
/// for the name server for as long as that takes.
std::vector<std::string> resolve(const std::string& host, const Deadline& deadline);

/// Sends `request` to a numeric address, and returns what comes back until the server hangs up:
/// 1 MiB at most, and nothing after a failure.
std::string send_and_receive(const Endpoint& server, std::string_view request,
                             const Deadline& deadline);

}  // namespace oncely
