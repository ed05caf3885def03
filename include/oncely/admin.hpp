#pragma once

// What an operator does with `oncely registry` and `oncely counter`, for programs that set up or
// watch their own registry. <oncely/oncely.hpp> does not include this header.

#include <oncely/layout.hpp>
#include <oncely/result.hpp>
#include <oncely/snowflake.hpp>

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace oncely {

struct AdminOptions {
  std::string namespace_name = "default";
  /// How long each request waits for the registry's answer, from 1 ms to 48 h.
  std::chrono::milliseconds registry_timeout{5000};
};

/// What a namespace fixes for all of its generators. A setting that is left out takes its default
/// in a new namespace, and is not compared with an existing one.
struct NamespaceSettings {
  std::optional<Layout> layout{};
  std::optional<std::chrono::milliseconds> lease{};      ///< From 500 ms to 24 h; 30 s by default.
  std::optional<std::chrono::milliseconds> max_drift{};  ///< At most 1 h; 1 s by default.
  std::optional<NodeRange> nodes{};                      ///< All of the layout's by default.
  /// In place of `nodes`, the namespace owns the nodes whose high bits are this number.
  std::optional<std::uint32_t> datacenter{};
  std::optional<int> datacenter_bits{};  ///< The layout's own number of them by default.
  std::optional<WallTime> not_before{};  ///< No ID is minted before this time.
  /// In place of `not_before`, every ID lies above this one, the largest of an earlier generator.
  std::optional<Id> after_id{};
  /// Accepts a start that is over an hour away, and a host clock that disagrees with the
  /// registry's.
  bool force = false;
  /// In place of `not_before`, a namespace that has to be created mints nothing until every grant
  /// of a wiped one with the same lease has ended. This has no effect on a namespace that exists.
  bool with_floor = false;
};

/// What a counter gives. A setting that is left out takes its default in a new counter, and is not
/// compared with an existing one.
struct CounterSettings {
  std::optional<std::uint64_t> start{};   ///< No ticket lies below it; 1 by default.
  std::optional<std::uint64_t> stride{};  ///< The step between tickets; 1 by default.
  std::optional<std::uint64_t> offset{};  ///< From 1 to the stride, and different on each registry.
  /// Limits the counter to this many tickets a second, which lets it outlive a failover unattended.
  std::optional<std::uint64_t> max_rate{};
};

/// A node that is held or quarantined.
struct NodeStatus {
  std::uint32_t node = 0;
  /// False means quarantined: nobody renews the node, and its last grant has not ended yet.
  bool held = false;
  std::chrono::milliseconds frees_in{};  ///< When the node will be free unless it is renewed.
  std::string host{};  ///< This and the next two describe the last holder, if the slot knows it.
  std::int64_t pid = 0;
  std::string label{};
};

struct CounterStatus {
  std::string name;
  std::optional<std::uint64_t> next;  ///< The first ticket of the next block, unless none is left.
  std::uint64_t stride = 1;
  std::uint64_t offset = 1;
  std::optional<std::uint64_t> max_rate;
  bool frozen = false;  ///< The counter gives no tickets until it is raised.
};

/// A namespace, its nodes and its counters at one moment.
struct FleetStatus {
  Layout layout;
  NodeRange nodes;
  std::chrono::milliseconds lease{};
  std::chrono::milliseconds max_drift{};
  std::uint64_t free_nodes = 0;         ///< A reserved node is neither free nor taken.
  std::vector<NodeStatus> taken_nodes;  ///< In rising order.
  std::vector<CounterStatus> counters;  ///< In the order of their names.
  std::vector<Error> errors;            ///< One for each record that cannot be read.
  std::string json;  ///< What `oncely registry status --json` prints, which has further details.
};

/// Sets up and watches one namespace. Each call opens a connection of its own, so any thread may
/// call any member. Each call has a `try_` form that returns its error, and a form that throws it.
class Admin {
 public:
  explicit Admin(std::string_view url, AdminOptions options = {})
      : url_(url), options_(std::move(options)) {}

  /// Returns true if it created the namespace, and false if that exists with these settings. It
  /// fails with `namespace_mismatch` if a given setting differs, and never changes a namespace.
  ///
  /// Call it from a deploy step, and not whenever a program starts. A fleet stops when its registry
  /// has been wiped. If a starting program created the namespace again, IDs could repeat.
  Result<bool> try_create_namespace(const NamespaceSettings& settings = {}) const;
  bool create_namespace(const NamespaceSettings& settings = {}) const {
    return try_create_namespace(settings).value();
  }

  /// The same for a counter, which fails with `counter_mismatch` if a given setting differs. A
  /// counter that is lost and created again repeats its tickets, unless `start` lies above all of
  /// them.
  Result<bool> try_create_counter(std::string_view name,
                                  const CounterSettings& settings = {}) const;
  bool create_counter(std::string_view name, const CounterSettings& settings = {}) const {
    return try_create_counter(name, settings).value();
  }

  /// Reads the namespace, and writes nothing.
  Result<FleetStatus> try_status() const;
  [[nodiscard]] FleetStatus status() const { return try_status().value(); }

  /// Does what `oncely counter raise` does: every later block lies above `to`, and a frozen counter
  /// thaws. It fails if that would lower the counter.
  Result<void> try_raise_counter(std::string_view name, std::uint64_t to) const;
  void raise_counter(std::string_view name, std::uint64_t to) const {
    try_raise_counter(name, to).value();
  }

  /// Does what `oncely registry recover` does after a loss that the registry does not show: it
  /// quarantines every node, and freezes every counter that has no `max_rate`. If a record had to
  /// be left alone, it finishes the others and then fails with the reason.
  Result<void> try_recover() const;
  void recover() const { try_recover().value(); }

  /// Does what `oncely backfill` does: it returns one ID for each of `times`, in the same order, at
  /// that time or as soon after it as the sequence has room. No generator and no other backfill
  /// ever gives one of these IDs. It fails, and takes nothing, if a time is before the layout's
  /// epoch or in the future.
  ///
  /// Each call takes one node for the whole span of its times, so pass a table in one call. Give a
  /// `node` only where the registry cannot vouch for the past, and you know that no ID of that
  /// span has that node. The call needs 16 bytes of memory for each time, its result included.
  Result<std::vector<Id>> try_backfill(std::span<const WallTime> times,
                                       std::optional<std::uint32_t> node = {}) const;
  [[nodiscard]] std::vector<Id> backfill(std::span<const WallTime> times,
                                         std::optional<std::uint32_t> node = {}) const {
    return try_backfill(times, node).value();
  }

 private:
  std::string url_;
  AdminOptions options_;
};

}  // namespace oncely
