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
  held,         ///< The holder is alive, or has died within the lease.
  quarantined,  ///< Nobody renews the node, but its mark has not yet passed.
  reserved,     ///< Something other than this namespace's generators may use the node.
};

const char* to_string(NodeState state);

/// Neighbouring nodes with the same reservation.
struct ReservedRange {
  NodeRange nodes;
  Reservation reservation;
};

/// Holds a namespace, its slots and its counters, as they were at one moment.
struct Fleet {
  NamespaceLocation location;
  Namespace space;
  std::map<std::uint32_t, Slot> slots;
  std::vector<Error> unreadable;                          ///< One error for each corrupt slot.
  WallTime now;                                           ///< This host's clock.
  std::optional<std::chrono::milliseconds> clock_offset;  ///< `now` minus the registry's clock.
  std::map<std::string, Counter> counters{};
  std::vector<Error> unreadable_counters{};
  /// The floor that applies now, even if no generator has recorded it. `counters` reflect its loss.
  Floor floor{};
  bool loss_unrecorded = false;  ///< No generator has seen the loss, so the wait has not begun.
  bool floor_recorded = false;   ///< False in a namespace that only release 0.1.0 has used.
  std::vector<ReservedRange> reservations{};  ///< They may lie outside the namespace's range.

  [[nodiscard]] NodeState state(const Slot& slot) const;
  /// Returns whether the node is held or quarantined.
  [[nodiscard]] bool taken(const Slot& slot) const;
  [[nodiscard]] std::uint64_t count(NodeState wanted) const;
  /// Names each live or stalled holder for which `wanted` is true, as in `web-3 pid 812 on node 4`.
  [[nodiscard]] std::vector<std::string> holders_with(bool (*wanted)(const Holder&)) const;
  [[nodiscard]] std::chrono::milliseconds frees_in(const Slot& slot) const;
  /// Whether the slot has a holder that should have renewed by now, and has not.
  [[nodiscard]] bool missed_renewal(const Slot& slot) const;
  /// Returns one error for each corrupt slot or counter.
  [[nodiscard]] std::vector<Error> errors() const;
};

Result<Fleet> read_fleet(Registry& registry, std::chrono::milliseconds timeout);

/// Returns what `registry status --json` prints. Free nodes are counted, and not listed.
std::string to_json(const Fleet& fleet);

std::string to_json(const Holder& holder, const Layout& layout);

}  // namespace oncely
