#pragma once

// A registry stores these records as small JSON objects, each with a format number.

#include <oncely/layout.hpp>
#include <oncely/result.hpp>
#include <oncely/snowflake.hpp>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "layout/tick.hpp"
#include "protocol/messages.hpp"

namespace oncely {

/// A link names another namespace, in this registry or in another.
struct Link {
  static constexpr std::size_t longest_url = 1000;

  std::string registry;  ///< Its URL, with no password.
  std::string name;
  std::string identity;

  [[nodiscard]] NamespaceLocation location() const { return {registry, name}; }
};

/// A namespace is one ID space, with the settings that an operator has chosen for it.
struct Namespace {
  static constexpr std::string_view key = "namespace";
  static constexpr std::chrono::milliseconds shortest_lease{500};
  static constexpr std::chrono::milliseconds longest_lease = std::chrono::hours(24);
  static constexpr std::chrono::milliseconds largest_drift = std::chrono::hours(1);

  std::string identity;  ///< It is random, so a namespace that is created again has a new one.
  Layout layout;
  NodeRange nodes;
  std::chrono::milliseconds lease{30'000};
  std::chrono::milliseconds max_drift{1'000};
  WallTime not_before;
  bool has_floor = false;  ///< The record `floor` was created, so its absence now shows a loss.

  /// The time of an operator's last change, or zero. It rises with each change.
  WallTime changed{};
  /// After the lease or `max_drift` is lowered, this is their former sum. Grants that were made
  /// under it may last until `former_until`, which is `open_ended` until every slot has been
  /// rewritten, because a generator that has not yet read the change can still get such a grant.
  std::chrono::milliseconds former_reach{};
  WallTime former_until{};
  static constexpr WallTime open_ended{std::chrono::milliseconds(std::int64_t{1} << 57)};

  /// The namespace in which `nodes` are reserved. The link's identity is the reservation's owner.
  std::optional<Link> parent{};
  std::optional<Link> moved_from{};  ///< It is set while nodes are still to come from there.
  std::optional<Link> moved_to{};
  /// The last namespace that was retired in favour of this one. A backup could bring it back.
  std::optional<Link> predecessor{};
  WallTime retired{};        ///< When `moved_to` took over for good, or zero.
  WallTime unsure_before{};  ///< The floor of the registries that the namespace has come from.

  /// Returns how far ahead of its clock a holder sets the mark.
  [[nodiscard]] std::chrono::milliseconds reach() const { return lease + max_drift; }
  [[nodiscard]] bool is_retired() const { return retired != WallTime(); }
  [[nodiscard]] bool is_moving() const { return moved_from || moved_to; }
};

constexpr bool contains(NodeRange nodes, std::uint32_t node) {
  return node >= nodes.first && node <= nodes.last;
}

constexpr std::uint64_t size_of(NodeRange nodes) {
  return std::uint64_t{nodes.last} - nodes.first + 1;
}

/// Gives "4-7", or "4" for a single node.
std::string describe(NodeRange nodes);

struct Holder {
  /// Each write has a fresh token. A renewal's token is the claim's token, a dot and a fresh part.
  /// The token is empty once the node has been released.
  std::string token;
  std::string host;
  std::int64_t pid = 0;
  std::string label;
  Tick from;                                              ///< The first tick of the holder's grant.
  WallTime clock;                                         ///< Its wall clock at its last write.
  std::optional<std::chrono::milliseconds> clock_offset;  ///< `clock` minus the registry's clock.
  bool unbounded = false;             ///< Its grants are not capped by the store's clock.
  bool knows_floor = true;            ///< False if release 0.1.0 wrote the record.
  std::optional<NodeRange> pinned{};  ///< The only nodes that its options let it claim.
};

/// Returns the part of the holder's token that all writes under one claim share.
std::string_view claim_of(const Holder& holder);

/// A reservation keeps the namespace's generators off a node, which something else uses.
struct Reservation {
  std::string name;  ///< What people read, such as "postgres shard 5".
  /// It tells two users of the same name apart. It is empty if an operator chose the name.
  std::string owner{};

  static constexpr const char* by_range = "range";  ///< The namespace has given the node up.
  static constexpr const char* by_move = "move";    ///< The other side of a move may use the node.

  friend bool operator==(const Reservation&, const Reservation&) = default;
};

/// The ticks `[from, until)`.
struct TickSpan {
  Tick from;
  Tick until;

  friend bool operator==(TickSpan, TickSpan) = default;
};

/// A slot is the registry's record of one node.
struct Slot {
  std::string identity;  ///< The identity of the namespace that the slot belongs to.
  Tick mark;             ///< Every tick below the mark has been promised to some generator.
  std::int64_t writes = 0;
  /// The time at which an operator's command last took the node from its holder, or zero.
  WallTime recovered;
  /// A release keeps the holder and clears its token, so an ID can still be traced to its host.
  std::optional<Holder> holder;
  /// The last holder may use its grant to the end, but no claim or renewal follows a reservation.
  std::optional<Reservation> reservation{};
  /// Ticks above the mark that a wrong clock has used. No grant may include them.
  std::optional<TickSpan> spent{};
  /// The longest runs of ticks below the mark that no grant has included, in ascending order.
  std::vector<TickSpan> unused{};
  static constexpr std::size_t most_unused = 3;
  Tick end{};  ///< The layout's end. A reserved slot shows it to release 0.1.0 as its mark.

  [[nodiscard]] bool held() const { return holder && !holder->token.empty() && !reservation; }
  [[nodiscard]] bool reserved_by(std::string_view owner) const {
    return reservation && reservation->owner == owner;
  }
};

/// Gives `--registry etcd://db1:2379 --namespace orders`, for advice in a message.
std::string flags_for(const NamespaceLocation& location);

std::string slot_key(std::uint32_t node);
std::optional<std::uint32_t> node_of(std::string_view key);

std::string encode(const Namespace& space);
std::string encode(const Slot& slot);

/// Returns a snapshot's namespace record. If that is missing, the error says how to create it, and
/// if it is retired, the error says where it went.
Result<Namespace> namespace_in(const Snapshot& snapshot, const NamespaceLocation& location);

/// Works like `namespace_in`, but also accepts a retired namespace.
Result<Namespace> any_namespace_in(const Snapshot& snapshot, const NamespaceLocation& location);

/// Fails for a corrupt record. Taking it for a mark of zero would repeat IDs.
Result<Slot> decode_slot(std::string_view bytes, std::uint32_t node,
                         const NamespaceLocation& location);

/// Returns the slot of a node that has never been used.
Slot new_slot(const Namespace& space);

/// Returns the node's slot, which must belong to `space`. A missing slot has a mark of zero.
Result<Slot> slot_in(const Snapshot& snapshot, std::uint32_t node, const Namespace& space,
                     const NamespaceLocation& location);

/// Returns text such as `web-3 pid 812 "orders-api"`.
std::string describe(const Holder& holder);

}  // namespace oncely
