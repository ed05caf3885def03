#pragma once

// The routes that keep answering at the limit of connections. None of them waits for anything.

#include <string_view>

#include "server/http_message.hpp"
#include "server/service.hpp"

namespace oncely::server {

inline constexpr std::string_view metrics_route = "/metrics";

inline bool is_health_route(std::string_view path) {
  return path == "/healthz" || path == "/readyz";
}

inline bool is_probe_route(std::string_view path) {
  return is_health_route(path) || path == metrics_route;
}

/// Answers a request for one of these routes that has passed `check_access`.
HttpReply answer_probe(const HttpRequest& request, const Service& service);

}  // namespace oncely::server
