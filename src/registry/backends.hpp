#pragma once

// Each back end's constructor. `place.registry` is the URL without its password.

#include <memory>
#include <string>
#include <string_view>

#include "registry/registry.hpp"

namespace oncely {

using Opened = Result<std::unique_ptr<Registry>>;

/// Checks a `sqlite:` URL, and gives it with an absolute path, as `open_sqlite` needs it.
Result<std::string> locate_sqlite(std::string_view url);

Opened open_sqlite(std::string_view url, Place place);
Opened open_etcd(std::string_view url, Place place);
Opened open_postgres(std::string_view url, Place place);
Opened open_zookeeper(std::string_view url, Place place);
Opened open_mysql(std::string_view url, Place place);

/// A finding of `examine`: a warning with `advice` if `unsafe`.
inline Finding durability(std::string check, std::string message, bool unsafe, std::string advice) {
  return {unsafe ? Severity::warning : Severity::info, std::move(check), std::move(message),
          unsafe ? std::move(advice) : ""};
}

/// The path of the `local` registry's file.
Result<std::string> local_registry_path();

/// Creates that file unless it exists, and says whether it did.
Result<bool> create_local_registry();

}  // namespace oncely
