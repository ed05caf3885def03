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

/// A block holds `count` tickets: `first`, `first + stride`, and so on.
struct Block {
  std::uint64_t first = 0;
  std::uint64_t stride = 0;
  std::uint64_t count = 0;

  [[nodiscard]] constexpr std::uint64_t at(std::uint64_t index) const noexcept {
    return first + index * stride;
  }
};

/// A ceiling is a limit on a counter's mark that rises with the store's clock. No write passes it,
/// so after a loss it tells how high the lost mark can have been.
struct Ceiling {
  static constexpr std::uint64_t largest_rate = 1'000'000'000;

  std::uint64_t rate = 0;  ///< How fast the limit rises, in tickets a second.
  std::uint64_t base = 0;  ///< The value of the limit until the time `since`.
  WallTime since;
};

/// A counter gives those of the numbers `offset`, `offset + stride`, ... that lie above its mark.
struct Counter {
  static constexpr std::uint64_t largest_ticket = INT64_MAX;
  static constexpr std::uint64_t largest_stride = 1'000'000;

  std::string identity;    ///< The identity of the namespace that the counter belongs to.
  std::uint64_t mark = 0;  ///< Every ticket up to and including it has been promised to someone.
  std::uint64_t start = 1;
  std::uint64_t stride = 1;
  std::uint64_t offset = 1;  ///< From 1 to `stride`.
  std::int64_t writes = 0;
  bool frozen = false;  ///< The mark may be too low, and only an operator can tell by how much.
  std::optional<Ceiling> ceiling{};
  /// During a move, the new registry's counter gives no ticket above this. The old registry's
  /// counter gives those.
  std::optional<std::uint64_t> limit{};

  /// Returns the highest mark that is allowed when the store's clock says `clock`.
  [[nodiscard]] std::uint64_t ceiling_at(WallTime clock) const;

  /// Returns how many tickets lie above the mark and at or below `last`.
  [[nodiscard]] std::uint64_t room_under(std::uint64_t last) const;

  /// Returns the next `want` tickets above the mark, or fewer if they reach the limit or int64's
  /// end.
  [[nodiscard]] Block next_block(std::uint64_t want) const;
};

std::string counter_key(std::string_view name);
std::optional<std::string_view> counter_of(std::string_view key);

std::string encode(const Counter& counter);

/// Fails for a corrupt record. Taking it for a mark of zero would repeat tickets.
Result<Counter> decode_counter(std::string_view bytes, std::string_view name,
                               const NamespaceLocation& location);

/// Returns the counter `name` from a snapshot. It fails if the counter does not belong to `space`.
/// If the counter is missing, the error says how to create it.
Result<Counter> counter_in(const Snapshot& snapshot, std::string_view name, const Namespace& space,
                           const NamespaceLocation& location);

/// Works like `counter_in`, but also accepts a counter left by an earlier namespace of that name.
Result<Counter> any_counter_in(const Snapshot& snapshot, std::string_view name,
                               const Namespace& space, const NamespaceLocation& location);

/// Returns the key of the record that names the last loss after which an operator raised the
/// counter. That loss is not kept in the counter's own record, where release 0.1.0 would erase it.
std::string thawed_key(std::string_view name);
std::string encode_thawed(const Floor& floor);

/// Returns the counter as it must be treated after the last loss that `floor` records. A counter
/// with a ceiling jumps to the ceiling. Any other counter is frozen, unless the record at
/// `thawed_key` in `snapshot` shows that it has been raised since that loss.
Counter after_loss(Counter counter, std::string_view name, const Floor& floor,
                   const Snapshot& snapshot);

/// Returns text such as `counter "orders" of namespace "default" on etcd://db1:2379`.
std::string describe_counter(std::string_view name, const NamespaceLocation& location);

/// Returns the advice that tells an operator how to thaw a frozen counter.
std::string raise_advice(std::string_view name, const NamespaceLocation& location);

/// The advice for a counter with a limit that is frozen or has no ticket left.
inline constexpr std::string_view top_up_advice =
    "the namespace is still moving here, so run the same `oncely registry move` again, or add "
    "--finish";

}  // namespace oncely
