#pragma once

// Takes nodes away from a namespace's generators, and gives them back.

#include <chrono>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "admin/editor.hpp"

namespace oncely {

/// How long to wait for a holder that cannot move. The default is the lease plus 15 s.
using Patience = std::optional<std::chrono::milliseconds>;

/// Checks what an operator calls a reservation.
Result<std::string> parse_reservation_name(std::string_view text);

/// Reserves those of `nodes` that have no reservation yet, or fails at one that has another if
/// `exclusive` is set. A holder that has another node to go to is made to move. Any other holder
/// must end by itself, and is named in an error if it does not do so in time.
///
/// The call returns once every grant of these nodes has ended and the floor has passed. Its result
/// is the time before which any of them may have been used.
Result<WallTime> take_out_of_use(Editor& editor, const Nodes& nodes, const Reservation& reservation,
                                 bool exclusive, Patience patience);

/// Reserves `nodes` for something outside the namespace, as `take_out_of_use` does. It writes
/// nothing if one of them is reserved for something else. The nodes may lie outside the namespace's
/// range.
Result<WallTime> reserve(Editor& editor, NodeRange nodes, const Reservation& reservation,
                         Patience patience);

/// Reserves one node for a database that mints by itself. Without `node`, it takes the node that
/// has this `name` already, or else the highest that is free.
Result<std::uint32_t> reserve_shard(Editor& editor, std::optional<std::uint32_t> node,
                                    const std::optional<std::string>& name, std::string_view schema,
                                    Patience patience);

struct UnreserveRequest {
  std::optional<NodeRange> nodes;
  std::optional<std::string> name;
  /// The nodes' other user has minted nothing at or after this time. By default, it is as far
  /// ahead as a floor after a loss.
  std::optional<WallTime> not_before{};
};

struct Unreserved {
  Nodes nodes;
  std::set<std::string> names;
  WallTime first_free;
};

/// Gives back the reserved nodes that match the request.
Result<Unreserved> unreserve(Editor& editor, const UnreserveRequest& request);

/// The reservation of a node that the namespace has given up. It keeps off the generators that
/// still know the old range.
Reservation outside_the_range();

}  // namespace oncely
