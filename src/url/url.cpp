#include "url/url.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "os/files.hpp"
#include "text/strings.hpp"
#include "url/percent.hpp"
#include "url/redact.hpp"

namespace oncely {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::size_t most_endpoints = 16;

/// Removes what follows the first `mark` from `text`, and returns it.
std::string_view cut_after(std::string_view& text, char mark) {
  const std::size_t at = text.find(mark);
  if (at == npos) return {};
  const std::string_view after = text.substr(at + 1);
  text = text.substr(0, at);
  return after;
}

// No error below quotes the URL, because it may hold a password.
constexpr const char* bad_escape = "a % must be followed by two hex digits (%25 for itself)";

Result<void> read_authority(std::string_view text, std::uint16_t default_port, Url& url) {
  if (const std::size_t at = text.rfind('@'); at != npos) {
    std::string_view user = text.substr(0, at);
    const auto password = percent_decode(cut_after(user, ':'));
    const auto name = percent_decode(user);
    if (!name || !password) return bad_argument(bad_escape);
    url.user = *name;
    url.password = *password;
    text.remove_prefix(at + 1);
  }
  for (const std::string_view part : split(text, ',')) {
    const auto endpoint = parse_endpoint(part, default_port);
    if (!endpoint) {
      return bad_argument(
          "each endpoint must be HOST or HOST:PORT, with a port from 1 to 65535 and an IPv6 "
          "address in brackets");
    }
    url.endpoints.push_back(*endpoint);
  }
  if (url.endpoints.size() > most_endpoints) return bad_argument("it has over 16 endpoints");
  return {};
}

Result<void> read_parameters(std::string_view query, std::initializer_list<std::string_view> known,
                             Url& url) {
  std::vector<std::string_view> names(known);
  names.emplace_back("password_file");
  for (std::string_view name : split(query, '&')) {
    if (name.empty()) continue;
    const std::string_view shown = parameter_name(name);
    const auto value = percent_decode(cut_after(name, '='));
    if (!value) return bad_argument(bad_escape);
    if (std::find(names.begin(), names.end(), name) == names.end()) {
      return bad_argument(fmt::format("it has an unknown parameter{}; the known ones are {}",
                                      shown.empty() ? "" : ' ' + in_quotes(shown),
                                      join(names, ", ")));
    }
    url.parameters[std::string(name)] = *value;
  }
  return {};
}

Result<void> read_url(std::string_view text, std::uint16_t default_port,
                      std::initializer_list<std::string_view> known, Url& url) {
  const std::size_t scheme_end = text.find("://");
  if (scheme_end == npos) return bad_argument("it has no ://");
  url.scheme = text.substr(0, scheme_end);
  text.remove_prefix(scheme_end + 3);
  // Without this check, the start of a password such as "123/x" would be shown as a port.
  if (text.find('@', std::min(text.find_first_of("/?"), text.size())) != npos) {
    return bad_argument(
        "a / or ? in a password must be written %2F or %3F, and an @ after the host %40");
  }
  const std::string_view query = cut_after(text, '?');
  auto path = percent_decode(cut_after(text, '/'));
  if (!path) return bad_argument(bad_escape);
  while (path->ends_with('/')) path->pop_back();
  if (!path->empty()) url.path = '/' + *path;
  TRY(read_authority(text, default_port, url));
  return read_parameters(query, known, url);
}

}  // namespace

std::optional<Endpoint> parse_endpoint(std::string_view text, std::uint16_t default_port) {
  const bool bracketed = text.starts_with('[');
  const std::size_t end = bracketed ? text.find(']') : std::min(text.find(':'), text.size());
  if (end == npos) return std::nullopt;
  const std::string host(bracketed ? text.substr(1, end - 1) : text.substr(0, end));
  const std::string_view allowed =
      bracketed ? "0123456789abcdef:." : "0123456789abcdefghijklmnopqrstuvwxyz.-_";
  if (host.empty() || lower(host).find_first_not_of(allowed) != npos) return std::nullopt;
  const std::string_view rest = text.substr(bracketed ? end + 1 : end);
  if (rest.empty()) return Endpoint{host, default_port};
  const auto port = rest.front() == ':' ? parse_number(rest.substr(1), 1, 65535) : std::nullopt;
  if (!port) return std::nullopt;
  return Endpoint{host, static_cast<std::uint16_t>(*port)};
}

std::string Endpoint::to_string() const {
  return host.find(':') == npos ? fmt::format("{}:{}", host, port)
                                : fmt::format("[{}]:{}", host, port);
}

Result<Url> Url::parse(std::string_view text, std::uint16_t default_port,
                       std::initializer_list<std::string_view> known) {
  Url url;
  if (const auto read = read_url(text, default_port, known, url); !read) {
    return malformed_url(text, read.error().message());
  }
  if (const std::string file = url.parameter("password_file"); !file.empty()) {
    url.password = TRY(read_password_file(file));
  }
  return url;
}

std::string Url::parameter(std::string_view name) const {
  const auto found = parameters.find(name);
  return found == parameters.end() ? "" : found->second;
}

Result<std::string> read_password_file(const std::string& path) {
  const std::string content = TRY(os::read_small_file(path, 4096));
  if (content.find('\0') != npos) {
    return bad_argument(in_quotes(path) + " holds zero bytes, as UTF-16 does; save it as UTF-8");
  }
  const std::string_view text = without_byte_order_mark(content);
  return std::string(text.substr(0, text.find_first_of("\r\n")));
}

std::string_view parameter_name(std::string_view parameter) {
  const std::size_t equals = parameter.find('=');
  const std::string_view name = parameter.substr(0, equals);
  const bool plain =
      lower(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") == npos;
  return equals != npos && plain ? name : std::string_view();
}

Error malformed_url(std::string_view url, std::string_view problem) {
  const std::string safe = redact(url);
  return bad_argument(fmt::format("registry URL {} is malformed: {}",
                                  in_quotes(safe.substr(0, safe.find('?'))), problem));
}

}  // namespace oncely
