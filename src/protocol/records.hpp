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

#include "layout/tick.hpp"
#include "protocol/messages.hpp"

namespace oncely {

/// A namespace is one ID space, with the settings that `registry init` fixed for it.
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
};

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
  bool unbounded = false;   ///< Its grants are not capped by the store's clock.
  bool knows_floor = true;  ///< False if release 0.1.0 wrote the record.
};

/// Returns the part of the holder's token that all writes under one claim share.
std::string_view claim_of(const Holder& holder);

/// A slot is the registry's record of one node.
struct Slot {
  std::string identity;  ///< The identity of the namespace that the slot belongs to.
  Tick mark;             ///< Every tick below the mark has been promised to some generator.
  std::int64_t writes = 0;
  WallTime recovered;  ///< The time of the last `registry recover`, or zero if there was none.
  /// A release keeps the holder and clears its token, so an ID can still be traced to its host.
  std::optional<Holder> holder;

  [[nodiscard]] bool held() const { return holder && !holder->token.empty(); }
};

/// Gives `--registry etcd://db1:2379 --namespace orders`, for advice in a message.
std::string flags_for(const NamespaceLocation& location);

std::string slot_key(std::uint32_t node);
std::optional<std::uint32_t> node_of(std::string_view key);

std::string encode(const Namespace& space);
std::string encode(const Slot& slot);

/// Returns a snapshot's namespace record. If that is missing, the error says how to create it.
Result<Namespace> namespace_in(const Snapshot& snapshot, const NamespaceLocation& location);

/// Fails for a corrupt record. Taking it for a mark of zero would repeat IDs.
Result<Slot> decode_slot(std::string_view bytes, std::uint32_t node,
                         const NamespaceLocation& location);

/// Returns the node's slot, which must belong to `space`. A missing slot has a mark of zero.
Result<Slot> slot_in(const Snapshot& snapshot, std::uint32_t node, const Namespace& space,
                     const NamespaceLocation& location);

/// Returns text such as `web-3 pid 812 "orders-api"`.
std::string describe(const Holder& holder);

}  // namespace oncely
