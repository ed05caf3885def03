#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "registry/backends.hpp"
#include "registry/url.hpp"
#include "text/strings.hpp"

namespace oncely {
namespace {

struct Backend {
  std::string_view prefix;
  std::string_view cmake_option;
  Opened (*open)(std::string_view url, Place place);  // null if it was left out of the build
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

}  // namespace

std::optional<Error> check_name(std::string_view what, std::string_view name) {
  const auto alphanumeric = [](char c) {
    return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
  };
  const auto allowed = [&](char c) { return alphanumeric(c) || c == '-' || c == '_' || c == '.'; };
  if (!name.empty() && name.size() <= 64 && alphanumeric(name.front()) &&
      std::all_of(name.begin(), name.end(), allowed)) {
    return std::nullopt;
  }
  return Error(ErrorCode::invalid_argument,
               fmt::format("{} is no {} name: use 1 to 64 ASCII letters, digits, '-', '_' and '.', "
                           "with a letter or a digit first",
                           in_quotes(redact(name)), what));
}

Opened open_registry(std::string_view url, std::string_view name) {
  constexpr std::size_t longest_url = 4096;
  if (auto error = check_name("namespace", name)) return *error;
  if (url.size() > longest_url || url.find('\0') != std::string_view::npos) {
    return Error(ErrorCode::invalid_argument,
                 "the registry URL is over 4,096 bytes long or holds a zero byte");
  }
  Place place{printable(redact(url), longest_url), std::string(name)};
  if (url == "local") {
    const auto path = local_registry_path();
    if (!path) return path.error();
    return open_sqlite("sqlite:" + *path, std::move(place));
  }
  for (const Backend& backend : backends) {
    if (!url.starts_with(backend.prefix)) continue;
    if (backend.open != nullptr) return backend.open(url, std::move(place));
    return Error(ErrorCode::not_built,
                 fmt::format("this build leaves out {} registries; configure it with -D{}=ON",
                             backend.prefix, backend.cmake_option));
  }
  return Error(
      ErrorCode::invalid_argument,
      fmt::format("{} is no registry URL; use one of\n"
                  "  local\n"
                  "  sqlite:PATH\n"
                  "  etcd://HOST:PORT[,HOST:PORT][/PREFIX]   (etcds:// for TLS)\n"
                  "  zookeeper://HOST:PORT[,HOST:PORT][/PATH]\n"
                  "  postgresql://USER@HOST:PORT/DB          (any libpq URL)\n"
                  "  mysql://USER@HOST:PORT/DB               (mysqls:// for TLS)",
                  in_quotes(place.registry.substr(0, place.registry.find_first_of(" ?")))));
}

}  // namespace oncely
