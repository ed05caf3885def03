#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "registry/registry.hpp"
#include "url/url.hpp"

namespace oncely {

/// The servers of a URL. They are tried one at a time, since libpq would stay on a frozen one.
struct PostgresTarget {
  using Settings = std::map<std::string, std::string>;  ///< By libpq's keywords.

  Settings settings;
  std::vector<Endpoint> servers;       ///< An empty host leaves the choice to libpq.
  std::vector<std::string> addresses;  ///< From hostaddr=, one for each server.
};

/// Takes what libpq takes, and `password_file=FILE`.
Result<PostgresTarget> read_postgres_url(std::string_view url, const NamespaceLocation& location);

}  // namespace oncely
