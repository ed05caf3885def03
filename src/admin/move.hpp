#pragma once

// Moves a namespace to another registry. During a move, each node and each range of tickets is open
// on one side at most, so processes can use either. docs/design.md has the argument.

#include <optional>

#include "admin/handover.hpp"
#include "admin/reservations.hpp"

namespace oncely {

struct MoveRequest {
  Access from;
  Access to;
  /// The nodes to hand over now. By default, enough free ones for the whole fleet, or half of all.
  std::optional<NodeRange> nodes{};
  std::optional<std::uint64_t> tickets{};  ///< How many tickets of each counter to hand over now.
  Patience patience{};
  /// Retire a side that holders of release 0.1.0 use, or finish a move that has not begun.
  bool force = false;
  /// The side that is to be retired is gone for good, and so are its processes.
  bool lost = false;
};

struct Moved {
  enum class State : std::uint8_t { moving, finished, cancelled };

  State state = State::moving;
  NamespaceLocation from;
  NamespaceLocation to;
  Nodes on_old{};  ///< The nodes that each side's generators may use now.
  Nodes on_new{};
  std::vector<SharedTickets> tickets{};
  std::vector<std::string> stragglers{};  ///< The holders that were left on the retired side.
};

/// Creates the namespace on the new side, and hands over some nodes and tickets. A later call hands
/// over more if the new side needs them.
Result<Moved> begin_move(const MoveRequest& request);

/// Retires the old side, and hands over all the rest.
Result<Moved> finish_move(const MoveRequest& request);

/// Retires the new side, and hands everything back.
Result<Moved> cancel_move(const MoveRequest& request);

}  // namespace oncely
