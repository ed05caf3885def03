#pragma once

// What is stored in a registry: small JSON objects, each with a format number.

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

/// One ID space, as `registry init` pinned it.
struct Namespace {
  static constexpr std::string_view key = "namespace";
  static constexpr std::chrono::milliseconds shortest_lease{500};
  static constexpr std::chrono::milliseconds longest_lease = std::chrono::hours(24);
  static constexpr std::chrono::milliseconds largest_drift = std::chrono::hours(1);

  std::string identity;  ///< Random, so that a wiped and re-created namespace is another one.
  Layout layout;
  NodeRange nodes;
  std::chrono::milliseconds lease{30'000};
  std::chrono::milliseconds max_drift{1'000};
  WallTime not_before;
  bool has_floor = false;  ///< Set once that record exists, so that its absence shows a loss.
};

struct Holder {
  /// Fresh for each write: the claim's token, and in a renewal a dot and more. Empty once the node
  /// has been released.
  std::string token;
  std::string host;
  std::int64_t pid = 0;
  std::string label;
  Tick from;                                              ///< The start of its grant.
  WallTime clock;                                         ///< Its wall clock at its last write.
  std::optional<std::chrono::milliseconds> clock_offset;  ///< That clock minus the registry's.
  bool unbounded = false;   ///< Its grants are not capped by the store's clock.
  bool knows_floor = true;  ///< False if release 0.1.0 wrote the record.
};

/// The part of the token that all writes under one claim share.
std::string_view claim_of(const Holder& holder);

/// The record of one node.
struct Slot {
  std::string identity;  ///< The namespace's.
  Tick mark;             ///< Every tick below it has been promised to someone.
  std::int64_t writes = 0;
  WallTime recovered;  ///< The last `registry recover`; zero if there was none.
  /// Kept without its token after a release, so that an ID can still be traced to its host.
  std::optional<Holder> holder;

  [[nodiscard]] bool held() const { return holder && !holder->token.empty(); }
};

/// Gives `--registry etcd://db1:2379 --namespace orders`, for advice in a message.
std::string flags_for(const NamespaceLocation& location);

std::string slot_key(std::uint32_t node);
std::optional<std::uint32_t> node_of(std::string_view key);

std::string encode(const Namespace& space);
std::string encode(const Slot& slot);

/// The namespace record in a snapshot. Its absence is an error that says how to create it.
Result<Namespace> namespace_in(const Snapshot& snapshot, const NamespaceLocation& location);

/// A corrupt record is an error, never a zero mark.
Result<Slot> decode_slot(std::string_view bytes, std::uint32_t node,
                         const NamespaceLocation& location);

/// The slot in a snapshot, which must belong to `space`. An absent one has promised nothing.
Result<Slot> slot_in(const Snapshot& snapshot, std::uint32_t node, const Namespace& space,
                     const NamespaceLocation& location);

/// `web-3 pid 812 "orders-api"`
std::string describe(const Holder& holder);

}  // namespace oncely
