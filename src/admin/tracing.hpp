#pragma once

// Traces a Snowflake ID to the process that minted it, by the slots and the history.

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "protocol/history.hpp"
#include "registry/registry.hpp"

namespace oncely {

/// What an ID tells of where it came from.
struct Origin {
  Layout layout;  ///< The layout in which the ID was read.
  std::uint32_t node = 0;
  WallTime time;
};

struct Trace {
  std::optional<Tenure> tenure;
  std::string why_unknown{};  ///< One line, which is set if there is no tenure.

  /// The trace of an ID that could not be looked up.
  static Trace failed(const Error& error);
  /// The trace of an ID that was not read in `layout`, which is the namespace's.
  static Trace other_layout(const Layout& layout);
};

/// Holds the past and present holders of some nodes, as one read showed them.
struct History {
  Namespace space;
  WallTime read_at;  ///< This host's clock when the read began.
  std::map<std::uint32_t, std::vector<Tenure>> tenures;
  /// The name for which each reserved node is reserved now. It may have been reserved after an ID.
  std::map<std::uint32_t, std::string> reserved_for;
  /// Why a slot or a page could not be read, by the record's key.
  std::map<std::string, Error> unreadable;

  /// Names a holder only if exactly one tenure covers the ID. The ID's node must have been read.
  [[nodiscard]] Trace trace(const Origin& origin) const;

  /// Whether `trace` is right even for an ID that the caller got after the read. It is not if the
  /// ID may have been minted since then, because its node may have changed hands meanwhile.
  [[nodiscard]] bool settles(const Origin& origin, WallTime now) const;
};

/// One read can ask for this many nodes.
inline constexpr std::size_t most_nodes_traced = 8;

/// Reads the history of `nodes`, or of every node if none is given.
Result<History> read_history(Registry& registry, std::span<const std::uint32_t> nodes,
                             const Deadline& deadline);

/// Returns the holder as `registry status --json` prints it, with the tenure's node and end.
std::string to_json(const Tenure& tenure, const Layout& layout);

}  // namespace oncely
