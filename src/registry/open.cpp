#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "os/files.hpp"
#include "os/host.hpp"
#include "registry/backends.hpp"
#include "registry/outside_settings.hpp"
#include "registry/url_mistakes.hpp"
#include "text/strings.hpp"
#include "url/percent.hpp"
#include "url/redact.hpp"

namespace oncely {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::size_t longest_url = 4096;
const detail::RegistryTraits server_traits;

/// Returns whether a value is a relative path, and not one of a client library's special values.
bool is_relative_file(const Backend& backend, std::string_view name, std::string_view value) {
  if (std::ranges::count(backend.file_parameters, name) == 0) return false;
  const bool special = (name == "sslrootcert" && value == "system") ||
                       (name == "sslkey" && value.find(':') != npos) ||  // ENGINE:KEY
                       ((name == "cert" || name == "key") && value.starts_with("pkcs11:"));
  return !special && !value.empty() && !value.starts_with('/');
}

/// Returns `url` with each value that `change(name, value)` replaces. The rest stays byte for byte.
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

/// Returns a key that two addresses share only if either one's connections will do for both.
std::string sharing_key(const Backend& backend, const std::string& url,
                        const NamespaceLocation& location) {
  // A program's own factory may make a different object each time.
  if (backend.locate == nullptr) return {};
  const std::optional<std::string> outside = outside_settings(url);
  return outside ? fmt::format("{}\n{}\n{}\n{}", url, location.registry, location.name, *outside)
                 : "";
}

Result<RegistryAddress> locate_by_prefix(std::string_view url, std::string_view name) {
  for (const Backend& backend : backends()) {
    for (const std::string& prefix : backend.prefixes) {
      if (prefix.find(':') == npos ? url != prefix : !url.starts_with(prefix)) continue;
      if (!backend.open) {
        return Error(ErrorCode::not_built,
                     fmt::format("this build leaves out {} registries; configure it with -D{}=ON",
                                 prefix, backend.cmake_option));
      }
      NamespaceLocation location{printable(redact(url), longest_url), std::string(name),
                                 std::make_shared<detail::RegistryTraits>(backend.traits)};
      std::string located(url);
      if (backend.locate != nullptr) located = TRY(backend.locate(url, backend, location));
      return RegistryAddress{located, location, backend.open,
                             sharing_key(backend, located, location)};
    }
  }
  return unknown_scheme(url);
}

}  // namespace

std::optional<std::string> outside_settings(const std::string& url) {
  std::string settings;
  for (const Backend& backend : backends()) {
    const auto begins = [&url](const std::string& prefix) { return url.starts_with(prefix); };
    if (std::ranges::none_of(backend.prefixes, begins)) continue;
    for (const std::string& name : backend.variables) {
      settings += os::environment(name).value_or("") + '\n';
    }
  }
  bool rereadable = true;
  with_parameters(url, [&](const std::string& name, const std::string& path) {
    if (name.ends_with("password_file")) {
      std::error_code failure;
      rereadable = rereadable && std::filesystem::is_regular_file(path, failure);
      const auto written = std::filesystem::last_write_time(path, failure).time_since_epoch();
      settings += std::to_string(static_cast<std::int64_t>(written.count())) + '\n';
    }
    return std::optional<std::string>();
  });
  return rereadable ? std::optional(settings) : std::nullopt;
}

Result<std::string> locate_server(std::string_view url, const Backend& backend,
                                  NamespaceLocation& location) {
  using Value = std::optional<std::string>;
  TRY(check_url_path(url));
  // A trial open checks the URL. It must not read the password file, which may be a pipe.
  const std::string trial = with_parameters(url, [](const auto& name, const auto& value) {
    return name.ends_with("password_file") && !value.empty() ? Value("/dev/null") : std::nullopt;
  });
  TRY(backend.open(trial, location));

  Result<void> made_absolute;
  std::string located = with_parameters(url, [&](const auto& name, const auto& value) -> Value {
    if (!is_relative_file(backend, name, value)) return std::nullopt;
    const auto absolute = os::absolute_path(value);
    if (!absolute) made_absolute = absolute.error();
    // With a colon in the folder's name, libpq would take the path for ENGINE:KEY.
    if (!absolute || (name == "sslkey" && absolute->find(':') != npos)) return std::nullopt;
    return *absolute;
  });
  TRY(made_absolute);
  return located;
}

const detail::RegistryTraits& traits_of(const NamespaceLocation& location) {
  return location.traits ? *location.traits : server_traits;
}

Result<void> check_name(std::string_view what, std::string_view name) {
  constexpr std::string_view allowed =
      "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_.";
  if (!name.empty() && name.size() <= 64 && name.find_first_not_of(allowed) == npos &&
      name.find_first_of("-_.") != 0) {
    return {};
  }
  return bad_argument(
      fmt::format("{} is no {} name: use 1 to 64 ASCII letters, digits, '-', '_' and '.', "
                  "with a letter or a digit first",
                  in_quotes(redact(name)), what));
}

Result<RegistryAddress> locate_registry(std::string_view url, std::string_view name) {
  TRY(check_name("namespace", name));
  if (url.size() > longest_url || url.find('\0') != std::string_view::npos) {
    return bad_argument("the registry URL is over 4,096 bytes long or holds a zero byte");
  }
  auto address = locate_by_prefix(url, name);
  if (address || trim(url) == url) return address;
  return bad_argument(
      "the registry URL begins or ends with a space or a line ending, as from a file that was "
      "saved on Windows; remove it");
}

Opened open_registry(std::string_view url, std::string_view name) {
  const auto address = TRY(locate_registry(url, name));
  return open_registry(address);
}

Opened open_registry(const RegistryAddress& address) {
  Opened opened = address.factory(address.url, address.location);
  if (!opened || *opened) return opened;
  return bad_argument("the factory for " + address.location.registry + " returned a null Registry");
}

}  // namespace oncely
