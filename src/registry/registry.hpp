#pragma once

// The library finds and opens a registry with these calls. <oncely/registry.hpp> has the interface.

#include <oncely/registry.hpp>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "os/clock_source.hpp"
#include "protocol/records.hpp"

namespace oncely {

/// Says how a kind of registry differs from a server on the network. Its `Backend` row sets these.
struct detail::RegistryTraits {
  /// The store runs inside this process. It has no clock of its own, and one writer at a time.
  bool embedded = false;
  /// A missing namespace is created on first use. No shared registry may do that: if it were wiped,
  /// it would hand out the same IDs again.
  bool creates_namespaces = false;
  /// Each user of the host has a store of their own, and the host's marks keep the users apart.
  bool per_user = false;
  /// The URL names the service, and opens a ServiceClient.
  bool service = false;
  os::ClockSource clock{};
};

const detail::RegistryTraits& traits_of(const NamespaceLocation& location);

/// Says where a namespace is, in a way that a change of folder or environment does not affect.
struct RegistryAddress {
  std::string url;  ///< Every path in it is absolute. It may hold a password, so never show it.
  NamespaceLocation location;
  RegistryFactory factory;
  /// Generators whose addresses have the same key share a SharedRegistry. If it is empty, each has
  /// its own. It may hold a password.
  std::string sharing_key{};
};

/// Checks the URL and the name. It connects to nothing, and reads no password file.
Result<RegistryAddress> locate_registry(std::string_view url, std::string_view name);

/// Reads the URL's password file, and connects to nothing yet.
Result<std::unique_ptr<Registry>> open_registry(const RegistryAddress& address);

Result<std::unique_ptr<Registry>> open_registry(std::string_view url, std::string_view name);

/// Returns how each kind of registry's URL begins, such as "etcd://", for help and completions.
std::vector<std::string> registry_prefixes();

/// Checks the name of a namespace or a counter.
Result<void> check_name(std::string_view what, std::string_view name);

}  // namespace oncely
