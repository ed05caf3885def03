#pragma once

#include <mutex>
#include <optional>
#include <string_view>

#include "server/server.hpp"
#include "snowflake/config.hpp"

namespace oncely::server {

/// The namespace from which the service gives grants and blocks, with the latest settings that any
/// request has read. Several threads may use it at once.
class ServedNamespace {
 public:
  /// `exposed` says that other hosts can reach the service.
  ServedNamespace(const Config& config, bool exposed);

  /// Returns the registry, the options and the namespace as they were when the service started.
  [[nodiscard]] const SnowflakeConfig& opened() const { return opened_; }
  [[nodiscard]] Namespace current() const;

  /// Adopts the settings in `read`, unless they are older or belong to another namespace.
  void follow(const Namespace& read);

  /// On `local`, moves to the namespace that has replaced `lost`, and returns whether there is one.
  /// The host's marks make that safe for grants, as they do for an embedded generator.
  bool follow_successor(Registry& registry, const Namespace& lost);

  /// Returns whether `sealed` is a receipt of the namespace that `follow_successor` left last.
  [[nodiscard]] bool is_from_deleted(std::string_view sealed) const;

 private:
  const SnowflakeConfig opened_;

  mutable std::mutex mutex_;  // It guards the members below.
  Namespace current_;
  std::optional<Namespace> deleted_;
};

}  // namespace oncely::server
