#include "registry/postgres_url.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "diagnostics/try.hpp"
#include "os/certificates.hpp"
#include "os/fork.hpp"
#include "os/host.hpp"
#include "registry/libpq.hpp"
#include "text/strings.hpp"

namespace oncely {
namespace {

using Settings = PostgresTarget::Settings;
using Options = std::unique_ptr<PQconninfoOption, decltype(PQconninfoFree)>;
constexpr auto npos = std::string_view::npos;

Options parse(const std::string& url) {
  return {PQconninfoParse(url.c_str(), nullptr), PQconninfoFree};
}

/// Finds out why libpq refuses a URL, by giving it one parameter at a time.
std::string find_fault(std::string_view url) {
  std::vector<std::string> unknown;
  bool names_a_schema = false;
  const std::size_t query = url.find('?');
  for (const std::string_view parameter : split(query == npos ? "" : url.substr(query + 1), '&')) {
    const std::string name(parameter_name(parameter));
    if (name.empty() || parse("postgresql://?" + std::string(parameter))) continue;
    if (parse(name + "=1")) return fmt::format("the value of {}= needs % escapes", name);
    unknown.push_back(in_quotes(name));
    names_a_schema = names_a_schema || name == "search_path" || lower(name).ends_with("schema");
  }
  if (unknown.empty()) return "libpq refuses it; check its parameters, brackets and % escapes";
  return fmt::format("libpq has no parameter {}; leave out what is meant for another driver{}",
                     join(unknown, " or "),
                     names_a_schema ? ", and choose a schema with the role's search_path" : "");
}

/// Never pass libpq's own complaint as `problem`, because it may hold a piece of the password.
Error malformed(const NamespaceLocation& location, std::string_view problem) {
  return malformed_url(location.registry, problem);
}

Result<Settings> read_settings(std::string url, const NamespaceLocation& location) {
  // Without these checks, libpq could show part of a password as the host, port or database.
  const std::string_view rest = std::string_view(url).substr(url.find("://") + 3);
  const std::size_t path = std::min(rest.find('/'), rest.size());
  const std::string_view before_query = rest.substr(0, rest.find('?', path));
  if (const std::size_t at = before_query.rfind('@'); at != npos) {
    if (at > path || at != before_query.find('@')) {
      return malformed(location, "a / or @ in a password or a name must be written %2F or %40");
    }
  }
  if (rest.substr(0, path).find('@', rest.find('?')) != npos) {
    return malformed(location, "an @ or ? in a password or a parameter must be written %40 or %3F");
  }
  // libpq knows no password_file, so it parses the path as `password`. The file is read below.
  const std::size_t file = std::min(url.find("?password_file="), url.find("&password_file="));
  if (file != npos) url.replace(file + 1, std::string_view("password_file").size(), "password");

  const Options options = parse(url);
  if (!options) return malformed(location, find_fault(url));
  Settings settings{{"fallback_application_name", "oncely"}};
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    if (option->val != nullptr) settings[option->keyword] = option->val;
  }
  settings["client_encoding"] = "SQL_ASCII";  // Records are bytes, and must not be converted.
  if (file != npos) {
    if (url.find("password=", file + 2) != npos) return malformed(location, "it has two passwords");
    settings["password"] = TRY(read_password_file(settings["password"]));
  }
  return settings;
}

/// Returns a parameter of the URL, or else the variable that libpq would use in its place.
std::optional<std::string> setting(const Settings& settings, const char* name,
                                   const char* variable) {
  const auto given = settings.find(name);
  return given != settings.end() ? given->second : os::environment(variable);
}

bool names_a_service(const Settings& settings) {
  return setting(settings, "service", "PGSERVICE").has_value();
}

/// A bundled libpq does not know this host's authorities, so `sslrootcert=system` is carried out
/// here. As in libpq, it needs `verify-full`, since anyone can get a public authority's signature.
Result<void> choose_authorities(Settings& settings, const NamespaceLocation& location) {
  if (setting(settings, "sslrootcert", "PGSSLROOTCERT") != "system") return {};
  // A service file beats the variable, and may name a private authority.
  if (names_a_service(settings) && !settings.contains("sslrootcert")) return {};
  const auto file = os::host_certificates();
  if (!file) return {};
  if (setting(settings, "sslmode", "PGSSLMODE").value_or("verify-full") != "verify-full") {
    return malformed(location, "sslrootcert=system needs sslmode=verify-full");
  }
  settings["sslmode"] = "verify-full";
  settings["sslrootcert"] = *file;
  return {};
}

Result<PostgresTarget> read_target(Settings settings, const NamespaceLocation& location) {
  // A service file may name the hosts and ports, and only libpq reads it.
  if (names_a_service(settings)) {
    return PostgresTarget{std::move(settings), {{}}, {""}};
  }
  const auto list = [&settings](const char* name, const char* variable) {
    const std::string text = setting(settings, name, variable).value_or("");
    const auto parts = split(text, ',');
    return std::vector<std::string>(parts.begin(), parts.end());
  };
  auto hosts = list("host", "PGHOST");
  auto ports = list("port", "PGPORT");
  PostgresTarget target{{}, {}, list("hostaddr", "PGHOSTADDR")};
  const std::size_t count = std::max({hosts.size(), target.addresses.size(), std::size_t{1}});
  if (ports.size() > 1 && ports.size() != count) {
    return malformed(location, "give one port, or one for each host");
  }
  ports.resize(count, ports.empty() ? "" : std::string(ports.front()));
  hosts.resize(count);
  target.addresses.resize(count);
  for (std::size_t i = 0; i < count; ++i) {
    const auto port = parse_number(ports[i].empty() ? "5432" : ports[i], 1, 65535);
    if (!port) return malformed(location, "a port must be a number from 1 to 65535");
    target.servers.push_back(
        {hosts[i].empty() ? target.addresses[i] : hosts[i], static_cast<std::uint16_t>(*port)});
  }
  settings.erase("host");
  settings.erase("hostaddr");
  settings["port"] = std::to_string(target.servers.front().port);
  target.settings = std::move(settings);
  return target;
}

}  // namespace

Result<PostgresTarget> read_postgres_url(std::string_view url, const NamespaceLocation& location) {
  TRY(load_libpq());
  const os::DelayFork delay;
  auto settings = TRY(read_settings(std::string(url), location));
  TRY(choose_authorities(settings, location));
  return read_target(std::move(settings), location);
}

}  // namespace oncely
