#include "registry/url_mistakes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "diagnostics/reporting.hpp"
#include "registry/backends.hpp"
#include "text/strings.hpp"
#include "url/redact.hpp"
#include "url/url.hpp"

namespace oncely {
namespace {

constexpr auto npos = std::string_view::npos;

/// Returns Oncely's URL prefix for a scheme, which may be Oncely's own or another tool's.
std::optional<std::string> our_prefix(const std::string& scheme) {
  for (const Backend& backend : backends()) {
    if (std::ranges::count(backend.aliases, scheme) > 0) return backend.prefixes.front();
    for (const std::string& prefix : backend.prefixes) {
      if (!backend.form.empty() && prefix.starts_with(scheme + ':')) return prefix;
    }
  }
  return std::nullopt;
}

/// Returns the URL with our scheme in place of one such as `jdbc:mariadb` or `postgresql+psycopg`.
std::optional<std::string> with_our_scheme(std::string_view url) {
  for (const std::string_view wrapper : {"jdbc:", "r2dbc:"}) {
    if (lower(url).starts_with(wrapper)) url.remove_prefix(wrapper.size());
  }
  const std::size_t colon = url.find(':');
  if (colon == npos) return std::nullopt;
  const auto ours = our_prefix(lower(url.substr(0, std::min(colon, url.find('+')))));
  const std::string_view rest = url.substr(colon);
  // Suggest nothing for sqlite:///ids.db, because tools disagree on whether its path is relative.
  if (!ours || rest.starts_with("://") != ours->ends_with("://")) return std::nullopt;
  return ours->substr(0, ours->find(':')).append(rest);
}

/// Returns whether a piece of a path, after a comma, looks like a further server.
bool is_server(std::string_view piece, std::string_view first_path) {
  const std::size_t slash = std::min(piece.find('/'), piece.size());
  const std::string_view server = piece.substr(0, slash);
  const std::size_t colon = server.rfind(':');
  return piece.find("://") != npos ||
         (colon != npos && parse_number(server.substr(colon + 1), 1, 65535)) ||
         (!server.empty() && piece.substr(slash) == first_path);
}

/// Returns the servers in `paths`, the URL from its first slash on. A comma precedes each server.
std::string further_servers(std::string paths) {
  std::replace(paths.begin(), paths.end(), ';', ',');
  const std::vector<std::string_view> pieces = split(paths, ',');
  std::string servers;
  for (std::size_t i = 1; i < pieces.size(); ++i) {
    std::string_view piece = trim(pieces[i]);
    if (!is_server(piece, pieces.front())) continue;
    if (const std::size_t end = piece.find("://"); end != npos) piece.remove_prefix(end + 3);
    servers.append(",").append(piece.substr(0, piece.find('/')));
  }
  return servers;
}

}  // namespace

Error unknown_scheme(std::string_view text) {
  const std::string safe = redact(text);
  const std::string shown = safe.substr(0, safe.find_first_of(" ?;"));
  if (shown.starts_with("oncely.memory://")) {
    return bad_argument(in_quotes(shown) +
                        " works only in the process of its MemoryRegistry, while that lives");
  }
  if (const auto ours = with_our_scheme(shown)) {
    return bad_argument(fmt::format("{} has another tool's scheme; write {}{}", in_quotes(shown),
                                    printable(*ours),
                                    shown == safe ? "" : " and then its parameters"));
  }
  std::string message = in_quotes(shown) + " is no registry URL; use one of";
  for (const Backend& backend : backends()) {
    if (!backend.form.empty()) message += "\n  " + backend.form;
  }
  return bad_argument(message);
}

Result<void> check_url_path(std::string_view url) {
  const std::size_t scheme_end = url.find("://");
  if (scheme_end == npos) return {};
  const std::string_view before_query = url.substr(0, url.find('?'));
  const std::size_t slash = before_query.find('/', scheme_end + 3);
  // An @ after the slash means a password that was not escaped, which the back end refuses.
  if (slash == npos || url.find('@', slash) < before_query.size()) return {};

  const std::string_view tail =
      before_query.substr(std::min(url.find(';', slash), before_query.size()));
  if (redact(tail) != tail) {
    return malformed_url(url, "parameters follow a ?, and a password goes in USER:PASSWORD@");
  }
  // From here on, use only the redacted URL, because the error quotes parts of it.
  const std::string safe = redact(url);
  const std::string shown = safe.substr(0, safe.find('?'));
  std::size_t path = shown.find('/', scheme_end + 3);
  if (path == npos) return {};
  std::string paths = shown.substr(path);
  if (paths.starts_with("//") && shown[path - 1] == ':') {  // As in etcd://a:1,etcd://b:1
    path = shown.rfind(',', path);
    if (path == npos) return {};
    paths = shown.substr(path);
  }
  const std::string servers = further_servers(paths);
  if (servers.empty()) return {};
  return malformed_url(
      url, fmt::format("the scheme comes once, then all hosts, then one path; write {} (or %2C for "
                       "a comma that is part of the path)",
                       printable(shown.substr(0, path) + servers +
                                 paths.substr(0, paths.find_first_of(",;")))));
}

}  // namespace oncely
