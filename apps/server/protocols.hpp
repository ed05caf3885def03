#pragma once

// The table of the protocols that the service speaks.

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace oncely::server {

class Session;
struct Service;
struct SessionContext;

struct Protocol {
  std::string_view name;    ///< Its flag, its label in the metrics and its key in the log.
  std::string_view help;    ///< The help of its flag.
  std::string_view scheme;  ///< The scheme of its URLs. With TLS, an "s" is added.
  std::uint16_t default_port;
  std::unique_ptr<Session> (*open_session)(const SessionContext& context);
  /// A protocol has one of the next two, for connections beyond the limit. The first opens a
  /// session that answers only probes, and the second returns the bytes that turn a connection
  /// away.
  std::unique_ptr<Session> (*open_probe_session)(Service& service);
  std::string (*refusal)();
};

std::unique_ptr<Session> http_session(const SessionContext& context);
std::unique_ptr<Session> http_probe_session(Service& service);
std::unique_ptr<Session> resp_session(const SessionContext& context);
std::string resp_refusal();

inline constexpr std::array protocols{
    Protocol{"http", "Serve HTTP here; port 0 picks a free one", "http", 8080, http_session,
             http_probe_session, nullptr},
    Protocol{"resp", "Serve the Redis protocol here", "redis", 6380, resp_session, nullptr,
             resp_refusal},
};

}  // namespace oncely::server
