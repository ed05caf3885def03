#pragma once

// The table of the protocols that the service speaks.

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace oncely::server {

class Session;
struct SessionContext;

struct Protocol {
  std::string_view name;    ///< Its flag, its label in the metrics and its key in the log.
  std::string_view help;    ///< The help of its flag.
  std::string_view scheme;  ///< The scheme of its URLs. With TLS, an "s" is added.
  std::uint16_t default_port;
  std::unique_ptr<Session> (*open_session)(const SessionContext& context);
  /// Returns the bytes that turn away a connection when the service has too many.
  std::string (*refusal)();
};

std::unique_ptr<Session> http_session(const SessionContext& context);
std::string http_refusal();
std::unique_ptr<Session> resp_session(const SessionContext& context);
std::string resp_refusal();

inline constexpr std::array protocols{
    Protocol{"http", "Serve HTTP here; port 0 picks a free one", "http", 8080, http_session,
             http_refusal},
    Protocol{"resp", "Serve the Redis protocol here", "redis", 6380, resp_session, resp_refusal},
};

}  // namespace oncely::server
