#include "server/probe_routes.hpp"

namespace oncely::server {
namespace {

HttpReply readiness(const Service& service) {
  const std::string_view why = service.unready();
  if (why.empty()) return {200, plain_text, "ready\n"};
  return problem(503, why, "this instance should get no requests for Snowflake IDs now",
                 "Retry-After: 1\r\n");
}

}  // namespace

HttpReply answer_probe(const HttpRequest& request, const Service& service) {
  if (request.path() == metrics_route) {
    return {200, "text/plain; version=0.0.4; charset=utf-8", metrics_text(service)};
  }
  HttpReply reply =
      request.path() == "/readyz" ? readiness(service) : HttpReply{200, plain_text, "ok\n"};
  if (request.method == "OPTIONS") reply.headers += "Allow: GET, HEAD, OPTIONS\r\n";
  return reply;
}

}  // namespace oncely::server
