#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "protocol/wire.hpp"
#include "registry/registry.hpp"

namespace oncely::server {

/// Counts the nodes that each process holds, so that a caller in a loop can be stopped. It is a
/// cache of the slots, and has no part in the guarantee. Any thread may use it.
class NodeCensus {
 public:
  /// Records a grant that this instance has made.
  void note(const GrantTerms& grant, const Holder& holder);
  void forget(std::uint32_t node);

  /// Returns how many nodes the holder's process has, with those in quarantine. To learn of other
  /// instances' grants, it reads all slots whenever the process has claimed an eighth of `limit`.
  Result<std::uint64_t> count(const Holder& holder, std::uint64_t limit, Registry& registry,
                              const Namespace& space, const Deadline& deadline);

 private:
  struct Entry {
    std::string process;
    WallTime until;
    bool claimed_since_read = false;
  };

  [[nodiscard]] std::uint64_t known(const Holder& holder, bool only_since_read) const;

  std::mutex mutex_;
  std::map<std::uint32_t, Entry> nodes_;
  BootTime next_read_{};
};

}  // namespace oncely::server
