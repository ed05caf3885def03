#pragma once

// A registry in memory and a manual clock, for testing your own code with no file, server or sleep.
// The generators that you open on them are the real ones.
//
//     oncely::ManualClock clock;
//     oncely::MemoryRegistry registry(clock);
//     auto ids = oncely::Snowflake::open(registry.url());
//     registry.set_reachable(false);
//     clock.advance(std::chrono::minutes(1));
//     assert(ids.try_next().error().code() == oncely::ErrorCode::lease_expired);

#include <oncely/time.hpp>

#include <chrono>
#include <memory>
#include <string>

namespace oncely {

namespace detail {
class ManualTime;
}

/// A clock that moves only when it is told to. Copies of it are the same clock.
///
/// Generators on a MemoryRegistry with this clock go by it, so their IDs are the same in every run.
/// When one of their calls has to wait, it moves this clock forward in place of sleeping. UUIDs,
/// ULIDs and KSUIDs keep to the real clock: pass `now()` to `uuid7_at` and its like.
class ManualClock {
 public:
  /// Starts at 2026-01-01T00:00:00Z.
  ManualClock();
  /// Throws InputError unless `start` lies in the years 1970 to 9999. So does `set`.
  explicit ManualClock(WallTime start);

  // These are declared so that a move makes a copy, and no clock is ever left empty.
  ManualClock(const ManualClock&) noexcept = default;
  ManualClock& operator=(const ManualClock&) noexcept = default;
  ~ManualClock() = default;

  [[nodiscard]] WallTime now() const noexcept;

  /// Lets time pass in one jump, so that leases run out unless they can be renewed. It returns once
  /// every generator has done what was due, so an event handler must not call it, or open or
  /// destroy a generator on this clock. It throws
  /// InputError if `span` is negative, or if more than 200 years would have passed in all.
  void advance(std::chrono::milliseconds span);

  /// Steps the time of day forward or back, as NTP or an operator would, while no time passes. The
  /// registry's clock steps too. It returns as `advance` does.
  void set(WallTime time);

 private:
  friend class MemoryRegistry;
  std::shared_ptr<detail::ManualTime> time_;
};

/// An empty registry in this process's memory. Each object is a separate registry, so tests can run
/// side by side. A namespace is created when it is first used; create counters with `Admin`.
///
/// Its IDs are unique only among its own generators, so never store them. A forked child gets an
/// error from it, because the child's copy would give out the same nodes as the parent's.
class MemoryRegistry {
 public:
  /// The registry and its generators go by the real clock.
  MemoryRegistry();
  /// The registry and its generators go by `clock`.
  explicit MemoryRegistry(const ManualClock& clock);
  MemoryRegistry(const MemoryRegistry&) = delete;
  MemoryRegistry& operator=(const MemoryRegistry&) = delete;
  /// The URL stops working, but generators that are open go on.
  ~MemoryRegistry();

  /// Give this wherever a registry's URL is wanted. It works only in this process.
  [[nodiscard]] const std::string& url() const noexcept { return url_; }

  /// While this is false, every request fails with `registry_unavailable`, as in an outage. A
  /// generator tries again about once a second, so advance the clock by 2 s after the outage.
  void set_reachable(bool reachable) noexcept;

 private:
  struct Store;
  class Connection;
  explicit MemoryRegistry(std::shared_ptr<detail::ManualTime> time);

  std::shared_ptr<Store> store_;
  std::string url_;
};

}  // namespace oncely
