// The table of registries.

#include "registry/backends.hpp"

#include <mutex>

#include "diagnostics/reporting.hpp"
#include "os/fork.hpp"
#include "text/strings.hpp"

namespace oncely {

OpenBackend open_sqlite, open_etcd, open_zookeeper, open_postgres, open_mysql, open_redis,
    open_kubernetes, open_service;
LocateBackend locate_local, locate_sqlite, locate_kubernetes;

namespace {

std::vector<Backend> built_in() {
  return {
      {.prefixes = {"local"},
       .form = "local",
       .open = open_sqlite,
       .locate = locate_local,
       .traits = {.embedded = true, .creates_namespaces = true, .per_user = true}},
      {.prefixes = {"sqlite:"},
       .form = "sqlite:PATH",
       .aliases = {"sqlite3"},
       .open = open_sqlite,
       .locate = locate_sqlite,
       .traits = {.embedded = true}},
      {.prefixes = {"etcd://", "etcds://"},
       .form = "etcd://HOST:PORT[,HOST:PORT][/PREFIX]   (etcds:// for TLS)",
       .aliases = {"etcd3"},
       .file_parameters = {"password_file", "ca", "cert", "key"},
       .cmake_option = "ONCELY_WITH_ETCD",
       .open = ONCELY_WITH_ETCD ? open_etcd : nullptr},
      {.prefixes = {"zookeeper://"},
       .form = "zookeeper://HOST:PORT[,HOST:PORT][/PATH]",
       .aliases = {"zk"},
       .file_parameters = {"password_file"},
       .cmake_option = "ONCELY_WITH_ZOOKEEPER",
       .open = ONCELY_WITH_ZOOKEEPER ? open_zookeeper : nullptr},
      {.prefixes = {"postgresql://", "postgres://"},
       .form = "postgresql://USER@HOST:PORT/DB          (any libpq URL)",
       .aliases = {"postgres", "postgis", "pgsql", "psql", "pg"},
       .file_parameters = {"password_file", "passfile", "sslcert", "sslkey", "sslrootcert",
                           "sslcrl", "sslcrldir", "sslkeylogfile"},
       .variables = {"PGHOST", "PGHOSTADDR", "PGPORT", "PGDATABASE", "PGUSER", "PGPASSWORD",
                     "PGPASSFILE", "PGSERVICE", "PGSERVICEFILE", "PGOPTIONS", "PGSSLMODE"},
       .cmake_option = "ONCELY_WITH_POSTGRESQL",
       .open = ONCELY_WITH_POSTGRESQL ? open_postgres : nullptr},
      {.prefixes = {"mysql://", "mysqls://"},
       .form = "mysql://USER@HOST:PORT/DB               (mysqls:// for TLS)",
       .aliases = {"mysql2", "mariadb", "trilogy"},
       .file_parameters = {"password_file", "ca", "cert", "key"},
       .cmake_option = "ONCELY_WITH_MYSQL",
       .open = ONCELY_WITH_MYSQL ? open_mysql : nullptr},
      {.prefixes = {"redis://", "rediss://", "valkey://", "valkeys://", "redis+sentinel://",
                    "rediss+sentinel://"},
       .form = "redis://USER:PASSWORD@HOST:PORT[/DB]    (rediss:// for TLS; a Cluster too)\n"
               "  redis+sentinel://HOST:PORT[,HOST:PORT]/MASTER[/DB]",
       .file_parameters = {"password_file", "sentinel_password_file", "ca", "cert", "key"},
       .cmake_option = "ONCELY_WITH_REDIS",
       .open = ONCELY_WITH_REDIS ? open_redis : nullptr},
      {.prefixes = {"kubernetes://", "kubernetes:"},
       .form = "kubernetes:                             (in a pod)\n"
               "  kubernetes://HOST:PORT/NAMESPACE?ca=FILE&token_file=FILE",
       .aliases = {"k8s", "kube"},
       .file_parameters = {"token_file", "ca", "cert", "key"},
       .cmake_option = "ONCELY_WITH_KUBERNETES",
       .open = ONCELY_WITH_KUBERNETES ? open_kubernetes : nullptr,
       .locate = ONCELY_WITH_KUBERNETES ? locate_kubernetes : nullptr},
      {.prefixes = {"oncely://", "oncelys://"},
       .form = "oncely://HOST:PORT[,HOST:PORT]          (`oncely serve`; oncelys:// for TLS)",
       .file_parameters = {"password_file", "ca"},
       .cmake_option = "ONCELY_WITH_SERVICE_CLIENT",
       .open = ONCELY_WITH_SERVICE_CLIENT ? open_service : nullptr,
       .traits = {.service = true}},
  };
}

// The rows that the program has added are never destroyed, so that a generator can be opened at any
// time in a program's life.
constinit std::vector<Backend>* added_rows = nullptr;
constinit std::mutex added_mutex;

template <typename Work>
auto with_added(Work work) {
  const os::DelayFork delay;
  const std::lock_guard lock(added_mutex);
  if (added_rows == nullptr) added_rows = new std::vector<Backend>();
  return work(*added_rows);
}

}  // namespace

std::vector<Backend> backends() {
  std::vector<Backend> all = with_added([](const std::vector<Backend>& added) { return added; });
  for (Backend& backend : built_in()) all.push_back(std::move(backend));
  return all;
}

Result<void> add_backend(Backend backend) {
  return with_added([&](std::vector<Backend>& added) -> Result<void> {
    for (const Backend& other : added) {
      if (other.prefixes != backend.prefixes) continue;
      return bad_argument(other.prefixes.front() + " has been added already; add each scheme once");
    }
    added.push_back(std::move(backend));
    return {};
  });
}

void remove_backend(std::string_view prefix) {
  with_added([prefix](std::vector<Backend>& added) {
    std::erase_if(added, [prefix](const Backend& row) { return row.prefixes.front() == prefix; });
  });
}

Result<void> add_registry_scheme(std::string_view scheme, RegistryFactory factory) {
  if (scheme.empty() || scheme.size() > 32 || !factory ||
      scheme.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789+-") != std::string::npos) {
    return bad_argument("cannot add the scheme " + in_quotes(scheme) +
                        "; give 1 to 32 lower-case letters, digits, '+' and '-', and a factory");
  }
  const std::string prefix = std::string(scheme) + "://";
  return add_backend({.prefixes = {prefix},
                      .form = prefix + "...",
                      .open = std::move(factory),
                      .locate = nullptr});
}

std::vector<std::string> registry_prefixes() {
  std::vector<std::string> prefixes;
  for (const Backend& backend : built_in()) prefixes.push_back(backend.prefixes.front());
  return prefixes;
}

}  // namespace oncely
