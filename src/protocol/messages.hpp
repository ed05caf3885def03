#pragma once

// What the state machines ask of a registry, and what it answers.

#include <oncely/result.hpp>
#include <oncely/time.hpp>

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "time/now.hpp"

namespace oncely {

/// Which life of a store a reply came from. A store in another incarnation may have lost writes.
/// A part is empty where the store has no such thing or does not tell it, and a plain restart of a
/// durable store changes none.
struct Incarnation {
  std::string cluster{};  ///< What a primary shares with its replicas, and a new server does not.
  std::string table{};    ///< The same for the table, file or folder that holds the records.
  std::string primary{};  ///< What a promotion changes.
  std::string copy{};     ///< What tells this primary's copy of the table from any other.

  friend bool operator==(const Incarnation&, const Incarnation&) = default;
};

/// What a store tells of itself in a reply. With a write, the incarnation is read at or after the
/// write, and the clock at or after the incarnation.
struct StoreState {
  std::optional<WallTime> clock{};
  Incarnation incarnation{};
  /// Differs between any two server processes. Two standbys that are promoted in turn can show the
  /// same incarnation, so a change of server is a reason to look at the floor again.
  std::string server{};
  /// How far `clock` may be from the store's real one, because the store rounds it.
  std::chrono::milliseconds clock_step{};
};

struct Read {
  std::vector<std::string> keys;  ///< At most 100. None means every record of the namespace.
  bool want_clock = false;        ///< Tell the registry's clock even if that costs a write.
};

struct Snapshot {
  std::map<std::string, std::string, std::less<>> rows;  ///< Absent keys are left out.
  StoreState store;
  /// Nodes that processes outside this store have been promised, and until when. Only `local` has
  /// any: each user of a host has a store of their own.
  std::map<std::uint32_t, WallTime> reserved{};

  [[nodiscard]] std::optional<std::string> find(std::string_view key) const {
    const auto row = rows.find(key);
    return row == rows.end() ? std::nullopt : std::optional(row->second);
  }
};

/// A compare-and-swap on the whole value. Version numbers would not do: they repeat after a
/// restore.
struct Write {
  std::string key;
  std::optional<std::string> expected;  ///< Nothing means that the key must be absent.
  std::string desired;
};

/// A certain outcome. Any doubt is an Error instead: that write may have landed, or may yet.
struct Written {
  bool applied = false;  ///< And durable. False means that the value was not the expected one.
  StoreState store;      ///< It may be left empty if the write was not applied.
};

/// Gives a token that has never been given before, with no dot in it. It must keep no state in this
/// process's memory, or the twin that a snapshot makes would get the same tokens.
using FreshToken = std::function<std::string()>;

/// Do nothing until this time. Waking earlier is harmless.
struct Sleep {
  BootTime until;
};

/// There is nothing more to do, ever.
struct Stop {};

/// A Sleep is over, or was cut short.
struct Wake {};

}  // namespace oncely
