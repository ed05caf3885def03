#pragma once

// The checks of a request's method and token. They need only its head.

#include <optional>
#include <string_view>

#include "server/http_message.hpp"
#include "server/service.hpp"

namespace oncely::server {

inline constexpr std::string_view minting_route = "/v1/ids";
inline constexpr std::string_view inspection_prefix = "/v1/ids/";
inline constexpr std::string_view range_route = "/v1/range";
inline constexpr std::string_view status_route = "/v1/status";
inline constexpr std::string_view description_route = "/openapi.json";

HttpReply not_found();

/// Returns the file of the web page that has this path, if there is one.
std::optional<HttpReply> page_file(std::string_view path);

/// Returns the reply to a request that must not reach its route: one with the wrong method, one
/// without the token that the route needs, or an OPTIONS that asks for the route's methods.
std::optional<HttpReply> check_access(const HttpRequest& request, const Service& service,
                                      Tally& tally);

}  // namespace oncely::server
