#pragma once

// SQLite has one writer at a time, and those who wait for it poll. If hundreds of processes claim
// at once, the holders among them cannot get their releases through. So processes claim one at a
// time, by a lock on the file PATH-queue, which exists only while it is held. The lock has no part
// in why no ID repeats, and a process goes on without it whenever it cannot be had in good time.

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>

#include "protocol/jitter.hpp"
#include "registry/registry.hpp"

namespace oncely {

class ClaimQueue {
 public:
  /// A process that has had the lock for this long may be stopped, and is not waited for.
  static constexpr std::chrono::seconds longest_turn{2};

  /// Nobody waits after `patience` has passed. Other registries than SQLite have no queue.
  ClaimQueue(const RegistryAddress& address, std::chrono::milliseconds patience);
  ClaimQueue(const ClaimQueue&) = delete;
  ClaimQueue& operator=(const ClaimQueue&) = delete;
  ~ClaimQueue() { leave(); }

  /// Returns when to ask again, or nothing if the caller may go on.
  std::optional<BootTime> enter();
  void leave() noexcept;

 private:
  std::string path_;
  BootTime came_;
  BootTime last_wait_;
  Jitter jitter_;
  int file_ = -1;
  std::optional<std::filesystem::file_time_type> seen_turn_;
  BootTime seen_since_{};
};

}  // namespace oncely
