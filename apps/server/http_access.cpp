#include "server/http_access.hpp"

#include <fmt/core.h>

#include "server/assets.hpp"
#include "server/grant_routes.hpp"
#include "server/leaf_routes.hpp"
#include "server/probe_routes.hpp"
#include "text/strings.hpp"

namespace oncely::server {
namespace {

/// These routes need no token, because they reveal nothing about the registry or the fleet.
bool is_open(std::string_view path) { return is_health_route(path) || page_file(path); }

bool is_read_only_route(std::string_view path) {
  return is_open(path) || path.starts_with(inspection_prefix) || path == range_route ||
         path == status_route || path == namespace_route || path == metrics_route ||
         path == description_route;
}

HttpReply list_methods(std::string_view method, std::string_view methods) {
  if (method == "OPTIONS") {
    return {200, plain_text, {}, fmt::format("Allow: {}, OPTIONS\r\n", methods)};
  }
  return problem(405, "method_not_allowed", "the Allow header lists this route's methods",
                 fmt::format("Allow: {}\r\n", methods));
}

std::optional<HttpReply> check_method(std::string_view method, std::string_view path) {
  if (path == minting_route) {
    if (method == "GET" || method == "POST") return std::nullopt;
    return list_methods(method, "GET, POST");
  }
  if (GrantRoutes::has(path)) {
    if (method == "POST") return std::nullopt;
    return list_methods(method, "POST");
  }
  if (method == "GET" || method == "HEAD" || LeafRoutes::has(path)) return std::nullopt;
  if (method == "OPTIONS") {
    // HAProxy checks health with OPTIONS, so the status must be the one that GET would have.
    if (is_health_route(path)) return std::nullopt;
    if (path == "*") return list_methods(method, "GET, HEAD, POST");
    if (!is_read_only_route(path)) return not_found();
  }
  // A client whose URL has a wrong prefix would learn nothing from a list of methods.
  for (const std::string_view route : {grants_route, release_route, blocks_route}) {
    if (path.ends_with(route)) return not_found();
  }
  return list_methods(method, "GET, HEAD");
}

bool has_token(std::string_view header, const Service& service) {
  constexpr std::string_view scheme = "bearer ";
  return lower(header.substr(0, scheme.size())) == scheme &&
         service.accepts(trim(header.substr(scheme.size())));
}

}  // namespace

HttpReply not_found() {
  return problem(404, "not_found", "there is no such route; /openapi.json lists them");
}

std::optional<HttpReply> page_file(std::string_view path) {
  if (path == "/") {
    static const std::string page = filled_asset("index.html");
    return HttpReply{200, "text/html; charset=utf-8", page,
                     "Content-Security-Policy: default-src 'self'; img-src data:; base-uri 'none'; "
                     "form-action 'none'; frame-ancestors 'none'\r\n"};
  }
  if (path == "/page.js" || path == "/fleet.js" || path == "/shared.js") {
    return HttpReply{200, "text/javascript; charset=utf-8", asset(path.substr(1))};
  }
  if (path == "/page.css") return HttpReply{200, "text/css; charset=utf-8", asset("page.css")};
  return std::nullopt;
}

std::optional<HttpReply> check_access(const HttpRequest& request, const Service& service,
                                      Tally& tally) {
  const std::string_view path = request.path();
  if (auto reply = check_method(request.method, path)) return reply;
  if (service.config.token.empty() || has_token(request.authorization, service) || is_open(path)) {
    return std::nullopt;
  }
  tally.unauthorised.add();
  return problem(401, "unauthorized",
                 request.authorization.empty()
                     ? "this service needs a token; send it as: Authorization: Bearer TOKEN"
                     : "the token is wrong; send the right one as: Authorization: Bearer TOKEN",
                 "WWW-Authenticate: Bearer\r\n");
}

}  // namespace oncely::server
