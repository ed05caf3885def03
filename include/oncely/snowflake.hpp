#pragma once

#include <oncely/event.hpp>
#include <oncely/id.hpp>
#include <oncely/layout.hpp>
#include <oncely/result.hpp>

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace oncely {

/// The nodes from `first` to `last`, both included.
struct NodeRange {
  std::uint32_t first = 0;
  std::uint32_t last = 0;

  friend constexpr bool operator==(NodeRange, NodeRange) noexcept = default;
};

/// Where the search for a free node starts. The registry settles every collision.
enum class Probe : int {
  lowest = 0,
  hash = 1,     ///< A keyed hash of host, process and label: hides the fleet's size and order.
  address = 2,  ///< The low bits of the host's first address that is not loopback.
};

struct SnowflakeOptions {
  std::string namespace_name = "default";
  /// If set, the namespace must pin this layout. On `local`, a new namespace gets it.
  std::optional<Layout> layout{};
  /// A static node, or a part of the namespace's range. Either is still leased. Set one at most.
  std::optional<std::uint32_t> node{};
  std::optional<NodeRange> nodes{};
  /// How far IDs may run ahead of the clock. At most, and by default, the namespace's (1 s).
  std::optional<std::chrono::milliseconds> max_drift{};
  /// How long `next` waits for a refusal to clear. With `max_drift = 0ms`, `10ms` gives the
  /// classic policy: wait out a small step of the clock, fail on a large one.
  std::chrono::milliseconds max_wait{100};
  /// How long opening waits for a free node. By default the lease plus 15 s, which after a
  /// failover or a restore counts from the end of the wait that this imposes.
  std::optional<std::chrono::milliseconds> start_timeout{};
  /// How long opening waits for the registry's first answer, and the bound on any later call.
  std::chrono::milliseconds registry_timeout{5000};
  /// False skips the check that keeps a host with a wrong clock from reserving a node for years.
  bool check_clock = true;
  Probe probe = Probe::lowest;
  /// Up to 100 bytes stored in the slot, for operators.
  std::string label{};
  EventHandler on_event{};
  /// Asked every 50 ms, on the waiting thread, while a node is awaited. True gives up.
  std::function<bool()> cancelled{};
};

/// Counts are for this process: a forked child starts from zero.
struct SnowflakeStats {
  struct Refusals {
    std::uint64_t clock_drift = 0;
    std::uint64_t lease = 0;  ///< Fenced, or without a node.
    std::uint64_t exhausted = 0;
    std::uint64_t closed = 0;

    [[nodiscard]] std::uint64_t total() const noexcept {
      return clock_drift + lease + exhausted + closed;
    }
  };

  /// Whether the lease and the clock allow minting. A full tick alone leaves it true.
  bool ready = false;
  std::optional<std::uint32_t> node;
  /// The total length of the ticks that were begun ahead of the clock.
  std::chrono::milliseconds borrowed{};
  /// How far the last ID is ahead of the clock now.
  std::chrono::milliseconds drift{};
  /// How long minting would go on if no renewal succeeded.
  std::chrono::milliseconds lease_left{};
  double lifetime_used = 0;
  Refusals refusals;
  std::uint64_t claims = 0;
  std::uint64_t renewals = 0;
  std::uint64_t registry_writes = 0;
  std::uint64_t registry_failures = 0;
  std::chrono::microseconds renewal_latency{};  ///< Of the last acknowledged write.
  /// This host's clock minus the registry's, as last measured.
  std::optional<std::chrono::milliseconds> clock_offset;
  /// The share of the registry's quota in use, where it has one.
  std::optional<double> registry_space_used;
  /// What keeps the lease from being claimed or renewed, if anything does.
  std::optional<Error> trouble;
};

/// Mints 64-bit IDs that never repeat within a namespace and strictly increase within a generator.
///
/// It leases a node from a registry and renews it on a background thread. Every member may be
/// called from any thread. In a forked child the `try_` calls refuse until a first `next` or `fill`
/// has claimed a node for that child.
class Snowflake {
 public:
  using Options = SnowflakeOptions;
  using Stats = SnowflakeStats;

  /// Claims a node. `url` is `local`, `sqlite:PATH`, `etcd://...` or another registry URL.
  static Result<Snowflake> try_open(std::string_view url, Options options = {});
  [[nodiscard]] static Snowflake open(std::string_view url, Options options = {});

  /// Opens `ONCELY_REGISTRY`, and fails if that is unset. `ONCELY_NAMESPACE`, `ONCELY_NODE` and the
  /// command line's other variables override `options`, but two different namespaces are an error.
  static Result<Snowflake> try_from_environment(Options options = {});
  [[nodiscard]] static Snowflake from_environment(Options options = {});

  Snowflake(Snowflake&& other) noexcept;
  Snowflake& operator=(Snowflake&& other) noexcept;
  Snowflake(const Snowflake&) = delete;
  Snowflake& operator=(const Snowflake&) = delete;
  ~Snowflake();

  /// Waits up to `max_wait`, and only for a refusal that should clear by then. Throws Error.
  [[nodiscard]] Id next();
  /// Never waits.
  Result<Id> try_next() noexcept;
  /// Waits as `next` does, but for up to `max_wait` (48 h at most), and returns the error.
  Result<Id> try_next_for(std::chrono::milliseconds max_wait) noexcept;

  /// Fills `ids` in rising order, at the pace of the bit budget. If it throws, use none of them.
  void fill(std::span<Id> ids);
  /// Fills as much of `ids` as it can without waiting.
  Filled try_fill(std::span<Id> ids) noexcept;

  /// The namespace's layout.
  [[nodiscard]] const Layout& layout() const noexcept { return layout_; }
  [[nodiscard]] Stats stats() const;

  /// Stops minting for good and releases the node, waiting 3 s at most. If the registry is out of
  /// reach, the node frees itself when the lease ends. The destructor does the same.
  void close() noexcept;

 private:
  class Minter;
  Snowflake(std::unique_ptr<Minter> minter, const Layout& layout) noexcept;

  std::unique_ptr<Minter> minter_;
  Layout layout_;
};

}  // namespace oncely
