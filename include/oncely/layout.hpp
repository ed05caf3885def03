#pragma once

#include <oncely/id.hpp>
#include <oncely/range.hpp>
#include <oncely/result.hpp>
#include <oncely/time.hpp>

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace oncely {

/// The fields of one Snowflake ID.
class Parts {
 public:
  constexpr Parts(WallTime time, std::uint32_t node, std::uint32_t sequence) noexcept
      : time_(time), node_(node), sequence_(sequence) {}

  /// The time at which the ID's tick began.
  [[nodiscard]] constexpr WallTime time() const noexcept { return time_; }
  /// The whole node field, including any datacenter bits.
  [[nodiscard]] constexpr std::uint32_t node() const noexcept { return node_; }
  [[nodiscard]] constexpr std::uint32_t sequence() const noexcept { return sequence_; }

  friend constexpr bool operator==(const Parts&, const Parts&) noexcept = default;

 private:
  WallTime time_;
  std::uint32_t node_;
  std::uint32_t sequence_;
};

/// A layout gives the bits of a Snowflake ID their meaning: the epoch, the length of a tick, and
/// the order and widths of the fields. This is the default layout:
///
///      63 62                                     22 21        12 11           0
///     | 0 | time: 41 bits of 1 ms since 2024-01-01 | node: 10   | sequence: 12 |
class Layout {
 public:
  /// One field of an ID. It is `bits` wide, and its lowest bit is bit number `shift`.
  struct Field {
    std::string_view name;  ///< time, node, datacenter, worker, process, sequence or hash
    int bits = 0;
    int shift = 0;

    [[nodiscard]] constexpr std::uint64_t of(Id id) const noexcept {
      return (id.value() >> shift) & ((std::uint64_t{1} << bits) - 1);
    }
  };

  /// A generator warns that its layout will end once this share of the lifetime has been used.
  static constexpr double lifetime_warning = 0.8;

  constexpr Layout() noexcept = default;

  /// Parses a preset's name (see `presets()`), a varied preset such as `twitter,epoch=2016-11-01`,
  /// or a spec with the highest field first: `time:41,node:13,sequence:10,epoch=2024-01-01`.
  static Result<Layout> parse(std::string_view text);
  [[nodiscard]] static std::vector<std::string_view> presets();

  /// Returns a copy of the layout that reads the highest `bits` of the node as a datacenter, and
  /// the other bits of the node as a worker.
  Result<Layout> with_datacenter_bits(int bits) const;

  /// Returns the name of the first preset that this layout equals, or its spec if it equals none.
  [[nodiscard]] std::string name() const;
  [[nodiscard]] std::string spec() const;
  /// Returns the fields, starting with the highest.
  [[nodiscard]] std::vector<Field> fields() const;

  [[nodiscard]] constexpr WallTime epoch() const noexcept { return epoch_; }
  [[nodiscard]] constexpr std::chrono::milliseconds tick() const noexcept { return tick_; }
  [[nodiscard]] constexpr int time_bits() const noexcept { return time_bits_; }
  [[nodiscard]] constexpr int node_bits() const noexcept { return node_bits_; }
  [[nodiscard]] constexpr int sequence_bits() const noexcept { return sequence_bits_; }
  [[nodiscard]] constexpr int time_shift() const noexcept {
    return sequence_bits_ + (sorts_by_time() ? node_bits_ : 0);
  }
  [[nodiscard]] constexpr int node_shift() const noexcept {
    return node_place_ == Place::low ? 0 : sequence_bits_ + (sorts_by_time() ? 0 : time_bits_);
  }
  [[nodiscard]] constexpr int sequence_shift() const noexcept {
    return node_place_ == Place::low ? node_bits_ : 0;
  }
  [[nodiscard]] constexpr std::uint32_t max_node() const noexcept {
    return (std::uint32_t{1} << node_bits_) - 1;
  }

  /// Whether the time is the highest field. It is not in `seata`, whose node comes first.
  [[nodiscard]] constexpr bool sorts_by_time() const noexcept { return node_place_ != Place::high; }
  /// Whether a generator can use this layout. It needs a node field, which `mastodon` lacks, and a
  /// layout that sorts by time.
  [[nodiscard]] constexpr bool mintable() const noexcept {
    return node_bits_ > 0 && sorts_by_time();
  }
  /// The time at which minting ends, because the time field is full or would set the sign bit.
  [[nodiscard]] WallTime end() const noexcept;
  /// The share of the lifetime that is used at `now`: 0 at the epoch and 1 at `end()`.
  [[nodiscard]] double lifetime_used(WallTime now) const noexcept;

  /// Splits an ID into its parts. Fails if the ID has bits set above the layout's fields.
  Result<Parts> try_decompose(Id id) const;
  [[nodiscard]] Parts decompose(Id id) const { return try_decompose(id).value(); }

  /// Builds an ID from parts. A part that does not fit its field is an error, and is never cut
  /// short. The uniqueness guarantee does not cover such an ID, since no generator reserved it.
  Result<Id> try_compose(const Parts& parts) const;
  [[nodiscard]] Id compose(const Parts& parts) const { return try_compose(parts).value(); }
  [[nodiscard]] Id compose(WallTime time, std::uint32_t node, std::uint32_t sequence) const {
    return compose(Parts(time, node, sequence));
  }

  /// Returns the range of the IDs whose tick overlaps `[from - slack, to + slack)`. Use `slack` to
  /// allow for IDs that ran ahead of the clock, and for clocks that differ between hosts. Unless
  /// the layout `sorts_by_time`, those IDs form no range, and the result is empty.
  [[nodiscard]] Range<Id> range(WallTime from, WallTime to,
                                std::chrono::milliseconds slack = {}) const noexcept;

  /// Whether both layouts build the same ID from the same parts. They may still differ in how they
  /// divide the node into named fields.
  [[nodiscard]] bool same_bits(const Layout& other) const noexcept;

  friend constexpr bool operator==(const Layout&, const Layout&) noexcept = default;

 private:
  friend class LayoutReader;
  enum class Split : std::uint8_t { none, datacenter_worker, worker_process };
  enum class Place : std::uint8_t { middle, low, high };

  WallTime epoch_{std::chrono::milliseconds(1'704'067'200'000)};
  std::chrono::milliseconds tick_{1};
  int time_bits_ = 41;
  int node_bits_ = 10;
  int sequence_bits_ = 12;
  int split_high_bits_ = 0;
  Split split_ = Split::none;
  Place node_place_ = Place::middle;
};

}  // namespace oncely
