#include "server/http_message.hpp"

#include <oncely/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "diagnostics/reporting.hpp"
#include "text/json.hpp"
#include "text/strings.hpp"
#include "url/percent.hpp"

namespace oncely::server {
namespace {

/// Returns the start of a reply, up to the value of Content-Length. A thread mostly sends one kind
/// of reply, so it keeps the last start until the kind or the second changes.
std::string_view start_of_reply(int status, std::string_view type) {
  struct Start {
    std::time_t time = 0;
    int status = 0;
    std::string type, text;
  };
  static thread_local Start last;
  const std::time_t now = std::time(nullptr);
  if (now == last.time && status == last.status && type == last.type) return last.text;
  std::array<char, 32> date{};
  std::tm parts{};
  const std::size_t length =
      std::strftime(date.data(), date.size(), "%a, %d %b %Y %H:%M:%S GMT", gmtime_r(&now, &parts));
  // A cache that stored a reply would hand its IDs out twice.
  last = {
      now, status, std::string(type),
      fmt::format("HTTP/1.1 {} {}\r\nDate: {}\r\nContent-Type: {}\r\nCache-Control: no-store\r\n"
                  "X-Content-Type-Options: nosniff\r\nContent-Length: ",
                  status, reason_phrase(status), std::string_view(date.data(), length), type)};
  return last.text;
}

}  // namespace

std::string_view reason_phrase(int status) {
  switch (status) {
    case 200: return "OK";
    case 400: return "Bad Request";
    case 401: return "Unauthorized";
    case 404: return "Not Found";
    case 405: return "Method Not Allowed";
    case 409: return "Conflict";
    case 413: return "Content Too Large";
    case 429: return "Too Many Requests";
    case 431: return "Request Header Fields Too Large";
    case 500: return "Internal Server Error";
    default: return "Service Unavailable";
  }
}

HttpReply problem(int status, std::string_view code, std::string_view detail, std::string headers) {
  JsonWriter json;
  json.text("title", reason_phrase(status))
      .number("status", status)
      .text("code", code)
      .text("detail", detail);
  return {status, "application/problem+json", json.str() + '\n', std::move(headers)};
}

void write_reply(std::string& output, const HttpReply& reply, const HttpRequest& request,
                 std::initializer_list<std::string_view> pieces) {
  std::size_t length = reply.body.size();
  for (const std::string_view piece : pieces) length += piece.size();
  const fmt::format_int digits(length);
  output.append(start_of_reply(reply.status, reply.type));
  output.append(digits.data(), digits.size()).append("\r\n");
  if (!request.keep_alive) output.append("Connection: close\r\n");
  if (request.keep_alive && request.version_1_0) output.append("Connection: keep-alive\r\n");
  if (!reply.headers.empty()) output += reply.headers;
  output += "\r\n";
  if (request.method == std::string_view("HEAD")) return;
  // Growing by doubling would make a large reply hold twice the memory that it needs.
  if (length > output.capacity()) output.reserve(output.size() + length);
  if (!reply.body.empty()) output += reply.body;
  for (const std::string_view piece : pieces) output += piece;
}

std::string url_decode(std::string_view text) {
  if (auto plain = percent_decode(text)) return std::move(*plain);
  bad_argument(in_quotes(text) + " has a % that is not followed by two hex digits, or a zero byte")
      .raise();
}

Query::Query(std::string_view text, std::span<const std::string_view> known) {
  while (!text.empty()) {
    const std::string_view pair = text.substr(0, text.find('&'));
    text.remove_prefix(std::min(pair.size() + 1, text.size()));
    const std::string_view name = pair.substr(0, pair.find('='));
    if (name.empty() || name == "_") continue;  // Clients add _ to get past caches.
    const auto listed = std::find(known.begin(), known.end(), name);
    if (listed == known.end() || get(name)) {
      bad_argument("the parameter " + in_quotes(name) +
                   " is unknown or comes twice; this route takes " +
                   (known.empty() ? "none" : join(known, ", ")))
          .raise();
    }
    const std::string_view value = pair.substr(std::min(name.size() + 1, pair.size()));
    parameters_.emplace_back(*listed, url_decode(value));
  }
}

std::optional<std::string_view> Query::get(std::string_view name) const {
  for (const auto& [key, value] : parameters_) {
    if (key == name) return value;
  }
  return std::nullopt;
}

std::vector<KindArgument> Query::kind_arguments() const {
  std::vector<KindArgument> arguments;
  for (const auto& [name, value] : parameters_) {
    const auto takes_it = [&key = name](const Kind& kind) {
      return kind.parameter && kind.parameter->name == key;
    };
    if (std::ranges::any_of(kinds(), takes_it)) arguments.push_back({name, value});
  }
  return arguments;
}

}  // namespace oncely::server
