#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "protocol/counter.hpp"
#include "registry/registry.hpp"

namespace oncely {

enum class NodeState : std::uint8_t {
  free,
  held,         ///< Leased, by a process that is alive or has died within the lease.
  quarantined,  ///< No holder, or one that has stopped renewing, and the mark is still ahead.
};

const char* to_string(NodeState state);

/// A namespace, its slots and its counters at one moment.
struct Fleet {
  NamespaceLocation location;
  Namespace space;
  std::map<std::uint32_t, Slot> slots;
  std::vector<Error> unreadable;                          ///< One for each corrupt slot.
  WallTime now;                                           ///< This host's clock.
  std::optional<std::chrono::milliseconds> clock_offset;  ///< That minus the registry's.
  std::map<std::string, Counter> counters{};
  std::vector<Error> unreadable_counters{};
  /// As it holds now, whether or not a generator has recorded that yet. The counters follow it.
  Floor floor{};
  bool loss_unrecorded =
      false;  ///< No generator has come since the loss, so its wait has not begun.
  bool floor_recorded = false;  ///< False in a namespace that only release 0.1.0 has used.

  [[nodiscard]] NodeState state(const Slot& slot) const;
  [[nodiscard]] std::uint64_t count(NodeState wanted) const;
  /// The holders, live or stalled, for which `wanted` is true, as `web-3 pid 812 on node 4`.
  [[nodiscard]] std::vector<std::string> holders_with(bool (*wanted)(const Holder&)) const;
  /// How long until the mark has passed.
  [[nodiscard]] std::chrono::milliseconds frees_in(const Slot& slot) const;
  /// One for each corrupt slot or counter.
  [[nodiscard]] std::vector<Error> errors() const;
  /// Who minted an ID, if it lies in the grant that its slot last recorded.
  [[nodiscard]] std::optional<Holder> holder_of(const Parts& parts) const;
};

Result<Fleet> read_fleet(Registry& registry, std::chrono::milliseconds timeout);

/// What `registry status --json` prints. Free nodes are counted, not listed.
std::string to_json(const Fleet& fleet);

std::string to_json(const Holder& holder, const Layout& layout);

}  // namespace oncely
