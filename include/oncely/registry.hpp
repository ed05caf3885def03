#pragma once

// The interface between Oncely and a store. Implement `Registry` to keep namespaces in a store of
// your own, and name it with `add_registry_scheme`. Oncely's own back ends implement this interface
// too. <oncely/oncely.hpp> does not include this header, so its short names stay out of your way.

#include <oncely/event.hpp>
#include <oncely/result.hpp>
#include <oncely/time.hpp>

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace oncely {

namespace detail {
struct RegistryTraits;
}

/// Says which namespace of which registry is meant. It holds no password, so messages may show it.
struct NamespaceLocation {
  std::string registry;  ///< The registry's URL.
  std::string name;      ///< 1 to 64 ASCII letters, digits, '-', '_' and '.'. Case matters.
  std::shared_ptr<const detail::RegistryTraits> traits{};  ///< Oncely's own. Pass it on unchanged.

  /// Gives `namespace "orders" on etcd://db1:2379`.
  [[nodiscard]] std::string describe() const;
};

/// Tells one life of a store from another. When a part changes, Oncely assumes that the store may
/// have lost writes, and makes new generators wait until no lost grant can still be in use. Leave a
/// part empty if the store has no such thing. A plain restart must change none of them.
struct Incarnation {
  std::string cluster{};  ///< A primary shares this with its replicas, and a new server does not.
  std::string table{};    ///< This changes when the table, file or folder is created again.
  std::string primary{};  ///< This changes when a replica is promoted.
  std::string copy{};  ///< Like `table`, but a replica has its own value, as with a creation time.

  friend bool operator==(const Incarnation&, const Incarnation&) = default;
};

/// What a store says about itself in a reply. For a write, read the incarnation during or after the
/// write, and read the clock no earlier than the incarnation.
struct StoreState {
  std::optional<WallTime> clock{};  ///< The store's own time, and not the caller's.
  Incarnation incarnation{};
  /// This differs between any two server processes, or is empty. Two standbys that are promoted in
  /// turn can show the same incarnation, so Oncely checks for a loss whenever the server changes.
  std::string server{};
  /// How far `clock` may be from the store's real time, because the store rounds it.
  std::chrono::milliseconds clock_step{};
};

/// Asks for some records of a namespace.
struct Read {
  std::vector<std::string> keys;  ///< At most 100 keys. An empty list asks for every record.
  bool want_clock = false;        ///< The reply must have the clock, even if that costs a write.
  /// If `keys` is empty, the caller has no use for the records whose keys begin with this. A store
  /// may leave them out to save time, or may ignore the hint.
  std::string skip_prefix{};
};

/// The reply to a Read.
struct Snapshot {
  std::map<std::string, std::string, std::less<>> rows;  ///< A key with no record is left out.
  StoreState store;
  /// Leave this empty. On `local`, it lists the nodes that other users of the host have been
  /// promised, and until when.
  std::map<std::uint32_t, WallTime> reserved{};

  [[nodiscard]] std::optional<std::string> find(std::string_view key) const {
    const auto row = rows.find(key);
    return row == rows.end() ? std::nullopt : std::optional(row->second);
  }
};

/// Asks for a compare-and-swap. The store must compare the whole value, byte for byte. Version
/// numbers are not enough, because they repeat after a restore.
struct Write {
  std::string key;
  std::optional<std::string> expected;  ///< If this is not set, the key must have no record.
  std::string desired;                  ///< UTF-8 text of at most 8 KiB.
};

/// The reply to a Write whose outcome is certain.
struct Written {
  /// True means that the write is durable. False means that the record was not the expected one.
  bool applied = false;
  StoreState store;  ///< An applied write must tell the clock. Otherwise this may be left empty.
};

/// The time by which a call must have returned.
class Deadline {
 public:
  /// The deadline passes after `span`, or as soon as `give_up` returns true.
  explicit Deadline(std::chrono::milliseconds span, std::function<bool()> give_up = {});

  [[nodiscard]] std::chrono::milliseconds left() const;
  [[nodiscard]] bool passed() const { return left().count() == 0; }

  /// The longest single wait. Look at the deadline again after it, since a caller may give up.
  [[nodiscard]] std::chrono::milliseconds slice() const;

  /// An equal part of the time that is left, for one of several `attempts`.
  [[nodiscard]] Deadline share(std::size_t attempts) const;

 private:
  std::chrono::nanoseconds at_;
  std::function<bool()> give_up_;
};

/// Something that an operator should know about a registry or a host.
struct Finding {
  Severity severity = Severity::info;
  std::string check;  ///< A short name for what was checked, such as "fsync".
  std::string message;
  std::string advice{};           ///< What to do. It is empty if all is well.
  bool lagging_replicas = false;  ///< The finding tells of replicas that commits do not wait for.
};

/// How much of its quota a registry uses.
struct Usage {
  double share = 0;  ///< From 0 to 1.
  Finding finding;
};

/// One connection to one namespace of a store. It keeps bytes and decides nothing.
///
/// Only one thread uses an object at a time, and a forked child opens a new one. An object should
/// connect when it first needs to, and again after a failure. No call may outlast its deadline.
/// Return `registry_unavailable` for a failure that may pass: Oncely then tries again.
class Registry {
 public:
  explicit Registry(NamespaceLocation location) : location_(std::move(location)) {}
  Registry(const Registry&) = delete;
  Registry& operator=(const Registry&) = delete;
  virtual ~Registry() = default;

  /// A namespace that was never prepared or written reads as empty.
  virtual Result<Snapshot> read(const Read& request, const Deadline& deadline) = 0;

  /// Uniqueness rests on this call. It must be atomic among all clients of the store, and must say
  /// `applied` only once the write is durable. If the outcome is unknown, return an Error. Never
  /// send the write a second time, because the first may have been applied.
  virtual Result<Written> cas(const Write& request, const Deadline& deadline) = 0;

  // The other calls serve operators, and have no part in the guarantee.

  /// Creates the file, table or path that the records need. Several clients may call it at once,
  /// and a later call must lose nothing.
  virtual Result<void> prepare(const Deadline& /*deadline*/) { return {}; }
  /// Returns nothing if the store has no quota or does not tell it.
  virtual std::optional<Usage> usage(const Deadline& /*deadline*/) { return std::nullopt; }
  /// Judges the store's settings that bear on durability and space.
  virtual std::vector<Finding> examine(const Deadline& /*deadline*/) { return {}; }
  /// Returns the record `key` of every other namespace in the store, by the namespace's name. With
  /// it, `registry init` and `doctor` warn of namespaces that can mint the same IDs.
  virtual Result<std::map<std::string, std::string>> read_neighbours(std::string_view /*key*/,
                                                                     const Deadline& /*deadline*/) {
    return std::map<std::string, std::string>();
  }

  [[nodiscard]] const NamespaceLocation& location() const { return location_; }

 private:
  NamespaceLocation location_;
};

/// Makes a Registry for the whole URL as the user gave it, and fails if the URL makes no sense. It
/// should not connect yet. Any thread may call it, and so may a forked child.
using RegistryFactory = std::function<Result<std::unique_ptr<Registry>>(
    std::string_view url, NamespaceLocation location)>;

/// From now on, `factory` opens every URL of this process that begins with `SCHEME://`. A scheme is
/// 1 to 32 lower-case letters, digits, '+' and '-'. The call fails if the scheme has been added
/// before. Your scheme comes before Oncely's own, so a later release cannot take its name away.
Result<void> add_registry_scheme(std::string_view scheme, RegistryFactory factory);

/// Tests the registry at `url` for all that Oncely relies on and a client can observe, with up to
/// 16 connections at once. It returns one message for each broken promise, so an empty list is a
/// pass. It cannot test what a crash or a failover loses. It leaves records behind in namespaces
/// named `contract-...`, so give it a scratch store.
[[nodiscard]] std::vector<std::string> check_registry(std::string_view url);

}  // namespace oncely
