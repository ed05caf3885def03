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

Opened open_sqlite(std::string_view url, NamespaceLocation location);
Opened open_etcd(std::string_view url, NamespaceLocation location);
Opened open_postgres(std::string_view url, NamespaceLocation location);
Opened open_zookeeper(std::string_view url, NamespaceLocation location);
Opened open_mysql(std::string_view url, NamespaceLocation location);

/// A finding of `examine`: a warning with `advice` if `unsafe`.
inline Finding durability(std::string check, std::string message, bool unsafe, std::string advice) {
  return {unsafe ? Severity::warning : Severity::info, std::move(check), std::move(message),
          unsafe ? std::move(advice) : ""};
}

/// The finding for a trial write that the store refused, whose message reads "cause; fix". There is
/// none for a fault that may pass.
inline std::optional<Finding> refused_write(const auto& outcome) {
  if (outcome) return std::nullopt;
  const Error& error = outcome.error();
  if (error.code() != ErrorCode::registry_denied && error.code() != ErrorCode::registry_read_only &&
      error.code() != ErrorCode::registry_full) {
    return std::nullopt;
  }
  const std::string text(error.message());
  const std::size_t end = text.rfind("; ");
  return Finding{Severity::error, "writes", text.substr(0, end),
                 end == std::string::npos ? "let it take writes" : text.substr(end + 2)};
}

/// The path of the `local` registry's file.
Result<std::string> local_registry_path();

/// Creates that file unless it exists, and says whether it did.
Result<bool> create_local_registry(const std::string& path);

}  // namespace oncely
