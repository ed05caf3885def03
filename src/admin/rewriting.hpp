#pragma once

// An operator's commands replace records with these two functions, while a fleet writes them too.

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "registry/registry.hpp"

namespace oncely {

/// Says how a command reaches a registry and its operator. Both handlers run on the caller's
/// thread.
struct Access {
  /// Opens one more connection to the registry.
  std::function<Result<std::unique_ptr<Registry>>()> connect;
  std::chrono::milliseconds timeout{5000};
  /// Is told how many of a pass's writes are done.
  std::function<void(std::uint64_t done, std::uint64_t total)> on_progress{};
  /// Is told why the command waits, or what it warns of.
  std::function<void(const std::string& message)> on_note{};

  void note(const std::string& message) const {
    if (on_note) on_note(message);
  }
};

/// Nodes in ascending order.
using Nodes = std::vector<std::uint32_t>;

/// Lists the nodes of `range`, except those in `except`.
Nodes nodes_in(NodeRange range, std::optional<NodeRange> except = {});

std::vector<NodeRange> in_ranges(const Nodes& nodes);

/// Gives text such as "0-3, 7". It names at most ten ranges.
std::string describe(const Nodes& nodes);

/// Gives "node 7" or "the nodes 0-3, 7".
std::string name_nodes(const Nodes& nodes);

/// Gives a record's new bytes, or nothing if the record is to stay as it is.
using Change = std::function<Result<std::optional<std::string>>(const Snapshot& seen)>;

/// Replaces the record `key` by what `change` makes of `first`. After a conflict or an unknown
/// outcome, it reads that record, the namespace and the floor, and calls `change` again, at most 50
/// times. It returns the reply to the acknowledged write, or nothing if `change` asked for none.
Result<std::optional<StoreState>> rewrite(Registry& registry, const Snapshot& first,
                                          const std::string& key, const Change& change,
                                          std::chrono::milliseconds timeout);

/// Calls `work` for each node, and stops at the first error. It uses `registry` and up to seven
/// more connections at once, because each write waits for a disk and perhaps for a quorum. If
/// `work` fails on one of those, it is called again for that node with `registry`.
Result<void> for_each_node(const Access& access, Registry& registry, const Nodes& nodes,
                           const std::function<Result<void>(Registry&, std::uint32_t)>& work);

}  // namespace oncely
