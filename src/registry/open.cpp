#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "diagnostics/try.hpp"
#include "os/files.hpp"
#include "registry/backends.hpp"
#include "registry/url_mistakes.hpp"
#include "text/strings.hpp"
#include "url/percent.hpp"
#include "url/redact.hpp"

namespace oncely {
namespace {

constexpr auto npos = std::string_view::npos;

struct Backend {
  std::string_view prefix;
  std::string_view cmake_option;
  Opened (*open)(std::string_view url,
                 NamespaceLocation location);  // null if it was left out of the build
};

#if ONCELY_WITH_ETCD
constexpr auto etcd = open_etcd;
#else
constexpr auto etcd = nullptr;
#endif
#if ONCELY_WITH_POSTGRESQL
constexpr auto postgres = open_postgres;
#else
constexpr auto postgres = nullptr;
#endif
#if ONCELY_WITH_ZOOKEEPER
constexpr auto zookeeper = open_zookeeper;
#else
constexpr auto zookeeper = nullptr;
#endif
#if ONCELY_WITH_MYSQL
constexpr auto mysql = open_mysql;
#else
constexpr auto mysql = nullptr;
#endif

constexpr std::array backends{
    Backend{"sqlite:", "", open_sqlite},
    Backend{"etcd://", "ONCELY_WITH_ETCD", etcd},
    Backend{"etcds://", "ONCELY_WITH_ETCD", etcd},
    Backend{"postgresql://", "ONCELY_WITH_POSTGRESQL", postgres},
    Backend{"postgres://", "ONCELY_WITH_POSTGRESQL", postgres},
    Backend{"zookeeper://", "ONCELY_WITH_ZOOKEEPER", zookeeper},
    Backend{"mysql://", "ONCELY_WITH_MYSQL", mysql},
    Backend{"mysqls://", "ONCELY_WITH_MYSQL", mysql},
};

/// The parameters of all back ends whose values are paths.
constexpr std::array<std::string_view, 11> file_parameters{
    "password_file", "ca",          "cert",   "key",       "passfile",     "sslcert",
    "sslkey",        "sslrootcert", "sslcrl", "sslcrldir", "sslkeylogfile"};

/// The client libraries give some values a meaning other than a file.
bool is_relative_file(std::string_view name, std::string_view value) {
  if (std::find(file_parameters.begin(), file_parameters.end(), name) == file_parameters.end()) {
    return false;
  }
  const bool special = (name == "sslrootcert" && value == "system") ||
                       (name == "sslkey" && value.find(':') != npos) ||  // ENGINE:KEY
                       ((name == "cert" || name == "key") && value.starts_with("pkcs11:"));
  return !special && !value.empty() && !value.starts_with('/');
}

/// `url` with the values that `change(name, value)` gives. The rest is kept byte for byte.
template <typename Change>
std::string with_parameters(std::string_view url, Change change) {
  const std::size_t query = url.find('?');
  if (query == npos) return std::string(url);
  std::vector<std::string> parameters;
  for (const std::string_view parameter : split(url.substr(query + 1), '&')) {
    const std::size_t equals = parameter.find('=');
    const auto name = percent_decode(parameter.substr(0, equals));
    const auto value = equals == npos ? std::nullopt : percent_decode(parameter.substr(equals + 1));
    const std::optional<std::string> changed = name && value ? change(*name, *value) : std::nullopt;
    parameters.emplace_back(parameter);
    if (changed) parameters.back().replace(equals + 1, npos, percent_encode(*changed));
  }
  return std::string(url.substr(0, query + 1)) + join(parameters, "&");
}

Result<std::string> locate_server(std::string_view url, const NamespaceLocation& location) {
  using Value = std::optional<std::string>;
  const auto serves = [url](const Backend& backend) { return url.starts_with(backend.prefix); };
  if (std::none_of(backends.begin(), backends.end(), serves)) return unknown_scheme(url);
  TRY(check_url_path(url));
  // Opening is the check. It must not read the password, which may come through a pipe.
  const std::string trial = with_parameters(url, [](const auto& name, const auto& value) {
    return name == "password_file" && !value.empty() ? Value("/dev/null") : std::nullopt;
  });
  TRY(open_registry({trial, location}));

  Result<void> made_absolute;
  std::string located = with_parameters(url, [&](const auto& name, const auto& value) -> Value {
    if (!is_relative_file(name, value)) return std::nullopt;
    const auto absolute = os::absolute_path(value);
    if (!absolute) made_absolute = absolute.error();
    // With a colon in the folder's name, libpq would take the path for ENGINE:KEY.
    if (!absolute || (name == "sslkey" && absolute->find(':') != npos)) return std::nullopt;
    return *absolute;
  });
  TRY(made_absolute);
  return located;
}

Result<std::string> locate(std::string_view url, const NamespaceLocation& location) {
  if (url.starts_with("sqlite:")) return locate_sqlite(url);
  if (url != "local") return locate_server(url, location);
  const auto path = TRY(local_registry_path());
  const auto absolute = TRY(os::absolute_path(path));
  return "sqlite:" + absolute;
}

}  // namespace

Result<void> check_name(std::string_view what, std::string_view name) {
  const auto alphanumeric = [](char c) {
    return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
  };
  const auto allowed = [&](char c) { return alphanumeric(c) || c == '-' || c == '_' || c == '.'; };
  if (!name.empty() && name.size() <= 64 && alphanumeric(name.front()) &&
      std::all_of(name.begin(), name.end(), allowed)) {
    return {};
  }
  return Error(ErrorCode::invalid_argument,
               fmt::format("{} is no {} name: use 1 to 64 ASCII letters, digits, '-', '_' and '.', "
                           "with a letter or a digit first",
                           in_quotes(redact(name)), what));
}

Result<RegistryAddress> locate_registry(std::string_view url, std::string_view name) {
  constexpr std::size_t longest_url = 4096;
  TRY(check_name("namespace", name));
  if (url.size() > longest_url || url.find('\0') != std::string_view::npos) {
    return Error(ErrorCode::invalid_argument,
                 "the registry URL is over 4,096 bytes long or holds a zero byte");
  }
  NamespaceLocation location{printable(redact(url), longest_url), std::string(name)};
  auto located = TRY(locate(url, location));
  return RegistryAddress{std::move(located), std::move(location)};
}

Opened open_registry(std::string_view url, std::string_view name) {
  const auto address = TRY(locate_registry(url, name));
  return open_registry(address);
}

Opened open_registry(const RegistryAddress& address) {
  const auto& [url, location] = address;
  for (const Backend& backend : backends) {
    if (!url.starts_with(backend.prefix)) continue;
    if (backend.open != nullptr) return backend.open(url, location);
    return Error(ErrorCode::not_built,
                 fmt::format("this build leaves out {} registries; configure it with -D{}=ON",
                             backend.prefix, backend.cmake_option));
  }
  return unknown_scheme(url);
}

}  // namespace oncely
