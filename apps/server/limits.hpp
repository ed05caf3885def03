#pragma once

// Every bound that the service puts on its callers. docs/service.md lists them.

#include <chrono>
#include <cstddef>

namespace oncely::server::limits {

inline constexpr std::size_t http_header = 8192;
inline constexpr std::size_t http_body = 4096;
inline constexpr std::size_t resp_frame = 4096;
inline constexpr std::size_t resp_arguments = 16;
inline constexpr std::size_t batch = 10'000;
inline constexpr std::size_t token = 256;
/// Once a connection has this much to send, none of its input is read until that has gone out.
inline constexpr std::size_t unread_replies = std::size_t{64} * 1024;
/// The most memory that all unread replies take together. The threads have equal shares of it, but
/// each has at least the second figure.
inline constexpr std::size_t all_unread_replies = std::size_t{64} << 20U;
inline constexpr std::size_t unread_replies_of_a_thread = std::size_t{4} << 20U;
inline constexpr std::size_t open_counters = 64;
inline constexpr std::size_t counters_opening = 16;
inline constexpr std::size_t nodes_awaiting_trace = 128;
/// The most nodes that one process is granted by default.
inline constexpr std::size_t nodes_per_client = 64;
/// The length of each of the two queues of requests for grants and blocks.
inline constexpr std::size_t grants_waiting = 10'000;
/// The connections beyond --max-connections, which may only ask for probes and metrics.
inline constexpr std::size_t reserve_connections = 256;

/// How long a connection may stay in the reserve, from its arrival to its close.
inline constexpr std::chrono::seconds reserve_stay{2};
/// A full reserve drops connections for newcomers at most this often, on average. So each of 256
/// connections is safe for 0.1 s.
inline constexpr std::chrono::microseconds reserve_turnover{400};
/// The time allowed for a TLS handshake, for sending a request, and for reading a reply.
inline constexpr std::chrono::seconds transfer{10};
/// How long a request may wait for Snowflake IDs, for a block of tickets or for the fleet's status.
inline constexpr std::chrono::seconds pending{5};
/// The part of that time for which a large batch may wait for memory. The rest is left for its IDs.
inline constexpr std::chrono::seconds wait_for_memory{3};
/// How long a request may wait to learn the holder of an ID.
inline constexpr std::chrono::seconds trace{1};
/// The least time from one read of the holders' history to the next.
inline constexpr std::chrono::milliseconds between_traces{50};
/// How long the requests under way may take once the service has been told to stop.
inline constexpr std::chrono::seconds drain{6};
/// How long a client has to read its last reply before the connection is closed.
inline constexpr std::chrono::seconds linger{1};

}  // namespace oncely::server::limits
