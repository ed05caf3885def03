#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "registry/registry.hpp"

namespace oncely::server {

/// Counts the nodes that each process holds, so that a caller in a loop can be stopped. It is a
/// cache of the slots, and has no part in the guarantee. Any thread may use it.
class NodeCensus {
 public:
  /// Records a grant that this instance has made.
  void note(std::uint32_t node, const Holder& holder, WallTime until);
  void forget(std::uint32_t node);

  /// Returns how many nodes the holder's process has, with those in quarantine. If the process has
  /// several, the count comes from a read of all slots that is at most about a second old.
  Result<std::uint64_t> count(const Holder& holder, std::uint64_t limit, Registry& registry,
                              const Namespace& space, const Deadline& deadline);

 private:
  struct Entry {
    std::string process;
    WallTime until;
  };

  [[nodiscard]] std::uint64_t known(const Holder& holder) const;

  std::mutex mutex_;
  std::map<std::uint32_t, Entry> nodes_;
  BootTime next_read_{};
};

}  // namespace oncely::server
