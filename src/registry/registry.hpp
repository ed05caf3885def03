#pragma once

#include <oncely/event.hpp>
#include <oncely/result.hpp>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/messages.hpp"
#include "protocol/records.hpp"
#include "registry/deadline.hpp"

namespace oncely {

/// Something that an operator should know about a registry or a host.
struct Finding {
  Severity severity = Severity::info;
  std::string check;
  std::string message;
  std::string advice{};           ///< What to do; empty if all is well.
  bool lagging_replicas = false;  ///< It tells of replicas that commits may not wait for.
};

/// How much of its quota a registry uses.
struct Usage {
  double share = 0;
  Finding finding;
};

/// One namespace in one store. It keeps bytes and decides nothing. One thread uses it at a time,
/// it connects when it needs to, and no call outlasts its deadline.
class Registry {
 public:
  explicit Registry(NamespaceLocation location) : location_(std::move(location)) {}
  Registry(const Registry&) = delete;
  Registry& operator=(const Registry&) = delete;
  virtual ~Registry() = default;

  /// A store that `prepare` has never touched reads as empty.
  virtual Result<Snapshot> read(const Read& request, const Deadline& deadline) = 0;
  virtual Result<Written> cas(const Write& request, const Deadline& deadline) = 0;

  // The rest is for operators, and has no part in the guarantee.

  /// Creates the file, table or path that records need. Safe to repeat, also at the same time.
  virtual Result<void> prepare(const Deadline& /*deadline*/) { return {}; }
  /// Nothing if the store has no quota or does not tell.
  virtual std::optional<Usage> usage(const Deadline& /*deadline*/) { return std::nullopt; }
  /// The settings that bear on durability and space.
  virtual std::vector<Finding> examine(const Deadline& deadline) = 0;

  [[nodiscard]] const NamespaceLocation& location() const { return location_; }

 private:
  NamespaceLocation location_;
};

/// Where a namespace is, whatever the current folder and `local` come to mean later.
struct RegistryAddress {
  std::string url;  ///< Every path in it is absolute. It may hold a password, so never show it.
  NamespaceLocation location;  ///< Shows the URL as the user gave it.
};

/// Checks the URL and the name. It connects to nothing, and reads no password file.
Result<RegistryAddress> locate_registry(std::string_view url, std::string_view name);

/// Reads the URL's password file, and connects to nothing yet.
Result<std::unique_ptr<Registry>> open_registry(const RegistryAddress& address);

/// Locates the registry and opens it.
Result<std::unique_ptr<Registry>> open_registry(std::string_view url, std::string_view name);

/// Checks the name of a namespace or a counter.
Result<void> check_name(std::string_view what, std::string_view name);

}  // namespace oncely
