#pragma once

// The record of a ticket counter, and the blocks that are cut from it.

#include <oncely/result.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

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

  /// The next `want` tickets, or as many as int64 has left.
  [[nodiscard]] Block next_block(std::uint64_t want) const;
};

std::string counter_key(std::string_view name);
std::optional<std::string_view> counter_of(std::string_view key);

std::string encode(const Counter& counter);

/// A corrupt record is an error, never a zero mark.
Result<Counter> decode_counter(std::string_view bytes, std::string_view name, const Place& place);

/// The counter in a snapshot, which must belong to `space`. Its absence is an error that says how
/// to create it.
Result<Counter> counter_in(const Snapshot& snapshot, std::string_view name, const Namespace& space,
                           const Place& place);

/// `counter "orders" of namespace "default" on etcd://db1:2379`
std::string describe_counter(std::string_view name, const Place& place);

/// What to do about a frozen counter.
std::string raise_advice(std::string_view name, const Place& place);

}  // namespace oncely
