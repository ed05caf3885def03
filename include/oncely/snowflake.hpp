#pragma once

#include <oncely/event.hpp>
#include <oncely/id.hpp>
#include <oncely/layout.hpp>
#include <oncely/namespace_name.hpp>
#include <oncely/result.hpp>
#include <oncely/shortcut.hpp>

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

/// Where the search for a free node starts. Any choice is safe, because the registry never gives
/// one node to two generators.
enum class Probe : int {
  lowest = 0,   ///< At the lowest node.
  hash = 1,     ///< At a keyed hash of host, process and label, to hide the fleet's size and order.
  address = 2,  ///< At the low bits of the host's first address that is not loopback.
};

struct SnowflakeOptions {
  /// The ID space in the registry. It is "default" unless another is given.
  NamespaceName namespace_name = NamespaceName::unset();
  /// If this is set, opening fails unless the namespace has this layout. On the registry `local`, a
  /// new namespace is created with it.
  std::optional<Layout> layout{};
  /// Restricts the generator to one node, or to a part of the namespace's range of nodes. The node
  /// is still leased from the registry. Set at most one of the two.
  std::optional<std::uint32_t> node{};
  std::optional<NodeRange> nodes{};
  /// How far IDs may run ahead of the clock. The namespace's limit, which is 1 s unless it was
  /// created with another, is both the default and the most that is allowed.
  std::optional<std::chrono::milliseconds> max_drift{};
  /// How long `next` waits for a refusal to clear. `max_drift = 0ms` with `max_wait = 10ms` gives
  /// the classic policy, which waits out a small step of the clock and fails on a large one.
  std::chrono::milliseconds max_wait{100};
  /// How long opening waits for a free node. The default is the lease plus 15 s. A failover or a
  /// restore of the registry imposes a wait of its own, and the default then counts from its end.
  std::optional<std::chrono::milliseconds> start_timeout{};
  /// How long opening waits for the registry's first answer, and how long any later call to the
  /// registry may take.
  std::chrono::milliseconds registry_timeout{5000};
  /// Before it claims a node, a generator checks this host's clock, so that a wrong clock cannot
  /// reserve a node for years. False skips that check.
  bool check_clock = true;
  Probe probe = Probe::lowest;
  /// A name of up to 100 bytes that the registry stores with the node, for operators to see.
  std::string label{};
  EventHandler on_event{};
  /// A thread that waits for a node calls this every 50 ms, and gives up if it returns true.
  std::function<bool()> cancelled{};
  /// When it claims a node, a generator adds the node's last holder to the registry's history, by
  /// which an ID is traced to its host. The entry is kept for this long. Zero adds none.
  std::chrono::milliseconds history = std::chrono::days(30);
  /// Makes `next` faster, by having a background thread read the clock while IDs are minted
  /// quickly. An ID's time may then be up to 4 ms earlier than it would otherwise be, even after a
  /// pause of the process. No other promise changes.
  bool cached_clock = false;
};

/// The counts cover this process alone, so a forked child starts from zero.
struct SnowflakeStats {
  struct Refusals {
    std::uint64_t clock_drift = 0;
    std::uint64_t lease = 0;  ///< The lease had run out, or the generator had no node.
    std::uint64_t exhausted = 0;
    std::uint64_t closed = 0;

    [[nodiscard]] std::uint64_t total() const noexcept {
      return clock_drift + lease + exhausted + closed;
    }
  };

  /// Whether the lease and the clock allow minting. It stays true while the only obstacle is that
  /// the current tick has no IDs left.
  bool ready = false;
  std::optional<std::uint32_t> node;
  /// The total length of the ticks that the generator began before the clock had reached them.
  std::chrono::milliseconds borrowed{};
  /// How far the last ID is ahead of the clock now.
  std::chrono::milliseconds drift{};
  /// How long minting would go on if no renewal succeeded.
  std::chrono::milliseconds lease_left{};
  double lifetime_used = 0;
  Refusals refusals;
  std::uint64_t claims = 0;
  std::uint64_t renewals = 0;
  std::uint64_t registry_writes = 0;  ///< On `oncely://`, it counts the requests to the service.
  std::uint64_t registry_failures = 0;
  std::chrono::microseconds renewal_latency{};  ///< How long the last acknowledged write took.
  /// This host's clock minus the registry's, as last measured.
  std::optional<std::chrono::milliseconds> clock_offset;
  /// The share of the registry's quota in use, where it has one.
  std::optional<double> registry_space_used;
  /// The error that keeps the lease from being claimed or renewed, if there is one.
  std::optional<Error> trouble;
};

/// Mints 64-bit IDs that never repeat within a namespace and strictly increase within a generator.
///
/// The generator leases a node from a registry, and renews the lease on a background thread. Every
/// member may be called from any thread, but not from a signal handler. In a forked child, the
/// `try_` calls refuse until a first `next` or `fill` has claimed a node for that child.
class Snowflake {
 public:
  using Options = SnowflakeOptions;
  using Stats = SnowflakeStats;

  /// Opens a generator and claims a node for it. `url` names the registry, and is `local`,
  /// `sqlite:PATH`, `etcd://...` or another registry URL.
  static Result<Snowflake> try_open(std::string_view url, Options options = {});
  [[nodiscard]] static Snowflake open(std::string_view url, Options options = {});

  /// Opens a generator on the registry that `ONCELY_REGISTRY` names, and fails if that is unset.
  /// The options' variables, such as `ONCELY_NODE`, override `options`. The exception is the
  /// namespace: if `options` and `ONCELY_NAMESPACE` name different ones, opening fails.
  static Result<Snowflake> try_from_environment(Options options = {});
  [[nodiscard]] static Snowflake from_environment(Options options = {});

  Snowflake(Snowflake&& other) noexcept;
  Snowflake& operator=(Snowflake&& other) noexcept;
  Snowflake(const Snowflake&) = delete;
  Snowflake& operator=(const Snowflake&) = delete;
  ~Snowflake();

  /// Mints one ID. After a refusal that should clear within `max_wait`, it waits and tries again.
  /// It throws any other refusal as an Error.
  [[nodiscard, gnu::noinline]] Id next() {
    if (Id id; owner_.take(id)) [[likely]]
      return id;
    return next_in_full();
  }
  /// Mints one ID, or returns the refusal. It never waits.
  [[gnu::noinline]] Result<Id> try_next() noexcept {
    if (Id id; owner_.take(id)) [[likely]]
      return id;
    return try_next_in_full();
  }
  /// Waits as `next` does, but for up to `max_wait` (48 h at most), and returns the error.
  Result<Id> try_next_for(std::chrono::milliseconds max_wait) noexcept;

  /// Fills `ids` in rising order, as fast as the layout allows. If it throws, use none of the IDs.
  void fill(std::span<Id> ids);
  /// Fills as much of `ids` as it can without waiting.
  Filled try_fill(std::span<Id> ids) noexcept;

  /// The namespace's layout.
  [[nodiscard]] const Layout& layout() const noexcept { return layout_; }
  [[nodiscard]] Stats stats() const;

  /// Stops minting for good and releases the node, waiting 3 s at most. If the registry cannot be
  /// reached, the node becomes free when its lease ends. The destructor closes the generator too.
  void close() noexcept;

 private:
  friend class SnowflakePool;
  class Minter;
  Snowflake(std::unique_ptr<Minter> minter, const Layout& layout) noexcept;
  Id next_in_full();
  Result<Id> try_next_in_full() noexcept;

  detail::ShortcutOwner owner_;
  std::unique_ptr<Minter> minter_;
  Layout layout_;
};

}  // namespace oncely
