#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "registry/registry.hpp"
#include "url/url.hpp"

namespace oncely {

/// Holds a URL's servers. We try them one at a time, since libpq would stay on a frozen one.
struct PostgresTarget {
  using Settings = std::map<std::string, std::string>;  ///< The keys are libpq's keywords.

  Settings settings;
  std::vector<Endpoint> servers;       ///< An empty host leaves the choice to libpq.
  std::vector<std::string> addresses;  ///< The value of hostaddr= for each server.
};

/// Accepts every URL that libpq accepts, and also the parameter `password_file=FILE`.
Result<PostgresTarget> read_postgres_url(std::string_view url, const NamespaceLocation& location);

}  // namespace oncely
