#pragma once

// A back end includes this for the type of its row in the table, and for what back ends share.

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "registry/registry.hpp"

namespace oncely {

struct Backend;
using Opened = Result<std::unique_ptr<Registry>>;
using OpenBackend = Opened(std::string_view url, NamespaceLocation location);
/// Checks a URL and gives the form of it that `open` takes, in which every path is absolute. It may
/// also make the location's URL more exact.
using LocateBackend = Result<std::string>(std::string_view url, const Backend& backend,
                                          NamespaceLocation& location);
LocateBackend locate_server;

/// Describes one kind of registry. The table of all kinds is in backends.cpp.
struct Backend {
  /// The ways that its URLs begin, with the usual one first. A prefix with no colon is a whole URL.
  std::vector<std::string> prefixes;
  std::string form{};  ///< The line that shows its URL to someone who gave a wrong one.
  std::vector<std::string_view> aliases{};          ///< Other tools' schemes for the same store.
  std::vector<std::string_view> file_parameters{};  ///< The parameters whose values are paths.
  /// The environment variables from which its client library takes a server or a login.
  std::vector<std::string> variables{};
  std::string_view cmake_option{};
  RegistryFactory open{};                 ///< It is empty if the build leaves this back end out.
  LocateBackend* locate = locate_server;  ///< If it is null, `open` gets the URL as it was given.
  detail::RegistryTraits traits{};
};

/// Returns the rows that the program has added, and then Oncely's own.
std::vector<Backend> backends();
Result<void> add_backend(Backend backend);
void remove_backend(std::string_view prefix);

/// Returns the first key above all the keys that begin with `prefix`, whose last byte must be
/// printable ASCII. An empty prefix stays empty, so that no key lies between it and its end.
inline std::string end_of(std::string prefix) {
  if (!prefix.empty()) ++prefix.back();
  return prefix;
}

/// Makes a finding for `examine`. If `unsafe` is true, the finding is a warning with `advice`.
inline Finding durability(std::string check, std::string message, bool unsafe, std::string advice) {
  return {unsafe ? Severity::warning : Severity::info, std::move(check), std::move(message),
          unsafe ? std::move(advice) : ""};
}

/// Makes a finding if the store refused a trial write. The error's message must read "cause; fix".
/// It returns nothing if the write succeeded, or if the fault may pass.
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

Result<std::string> local_registry_path();

/// Creates the `local` registry's file unless it exists, and returns whether it did.
Result<bool> create_local_registry(const std::string& path);

}  // namespace oncely
