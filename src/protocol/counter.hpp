#pragma once

// The record of a ticket counter, and the blocks that are cut from it.

#include <oncely/result.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "protocol/floor.hpp"
#include "protocol/records.hpp"

namespace oncely {

/// The `count` tickets `first`, `first + stride` and so on.
struct Block {
  std::uint64_t first = 0;
  std::uint64_t stride = 0;
  std::uint64_t count = 0;

  [[nodiscard]] constexpr std::uint64_t at(std::uint64_t index) const noexcept {
    return first + index * stride;
  }
};

/// A bound on a counter's mark that rises with the store's clock. It is what tells how far a lost
/// write can have gone.
struct Ceiling {
  static constexpr std::uint64_t largest_rate = 1'000'000'000;

  std::uint64_t rate = 0;  ///< Tickets a second.
  std::uint64_t base = 0;  ///< The bound up to `since`.
  WallTime since;
};

/// It gives the numbers `offset`, `offset + stride` and so on that lie above its mark.
struct Counter {
  static constexpr std::uint64_t largest_ticket = INT64_MAX;
  static constexpr std::uint64_t largest_stride = 1'000'000;

  std::string identity;    ///< The namespace's.
  std::uint64_t mark = 0;  ///< Every ticket up to and including it has been promised to someone.
  std::uint64_t start = 1;
  std::uint64_t stride = 1;
  std::uint64_t offset = 1;  ///< From 1 to `stride`.
  std::int64_t writes = 0;
  bool frozen = false;  ///< The mark may be too low, and only an operator can tell by how much.
  std::optional<Ceiling> ceiling{};

  /// The highest mark allowed when the store's clock says `clock`.
  [[nodiscard]] std::uint64_t ceiling_at(WallTime clock) const;

  /// How many tickets lie above the mark, and at or below `limit`.
  [[nodiscard]] std::uint64_t room_under(std::uint64_t limit) const;

  /// The next `want` tickets, or as many as int64 has left.
  [[nodiscard]] Block next_block(std::uint64_t want) const;
};

std::string counter_key(std::string_view name);
std::optional<std::string_view> counter_of(std::string_view key);

std::string encode(const Counter& counter);

/// A corrupt record is an error, never a zero mark.
Result<Counter> decode_counter(std::string_view bytes, std::string_view name,
                               const NamespaceLocation& location);

/// The counter in a snapshot, which must belong to `space`. Its absence is an error that says how
/// to create it.
Result<Counter> counter_in(const Snapshot& snapshot, std::string_view name, const Namespace& space,
                           const NamespaceLocation& location);

/// The same, but it also accepts a counter that is left from an earlier namespace of that name.
Result<Counter> any_counter_in(const Snapshot& snapshot, std::string_view name,
                               const Namespace& space, const NamespaceLocation& location);

/// The key of a record that names the last loss after which an operator raised the counter. It is
/// not a member of the counter, because release 0.1.0 would erase it.
std::string thawed_key(std::string_view name);
std::string encode_thawed(const Floor& floor);

/// What the counter must be taken for after the last loss that `floor` records. One with a ceiling
/// jumps to it, and any other is frozen until it is raised. `snapshot` holds its `thawed_key`.
Counter after_loss(Counter counter, std::string_view name, const Floor& floor,
                   const Snapshot& snapshot);

/// `counter "orders" of namespace "default" on etcd://db1:2379`
std::string describe_counter(std::string_view name, const NamespaceLocation& location);

/// What to do about a frozen counter.
std::string raise_advice(std::string_view name, const NamespaceLocation& location);

}  // namespace oncely
