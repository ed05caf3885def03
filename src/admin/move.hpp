#pragma once

// Moves a namespace to another registry. During a move, each node and each range of tickets is open
// on one side at most, so processes can use either. docs/design.md has the argument.

#include <optional>

#include "admin/reservations.hpp"

namespace oncely {

struct MoveRequest {
  Access from;
  Access to;
  /// The nodes to hand over now. By default, enough free ones for the whole fleet, or half of all.
  std::optional<NodeRange> nodes{};
  std::optional<std::uint64_t> tickets{};  ///< How many tickets of each counter to hand over now.
  Patience patience{};
  bool force = false;  ///< Retire the old side even though holders of release 0.1.0 use it.
};

struct Moved {
  NamespaceLocation from;
  NamespaceLocation to;
  Nodes on_old{};  ///< The nodes that each side's generators may use now.
  Nodes on_new{};
  std::vector<std::string> stragglers{};  ///< The holders that were left on the retired side.
  bool retired = false;                   ///< Whether the old side is retired.
};

/// Creates the namespace on the new side, and hands over some nodes and tickets. A later call hands
/// over more if the new side needs them.
Result<Moved> begin_move(const MoveRequest& request);

/// Retires the old side, and hands over all the rest.
Result<Moved> finish_move(const MoveRequest& request);

/// Retires the new side, and hands everything back.
Result<Moved> cancel_move(const MoveRequest& request);

}  // namespace oncely
