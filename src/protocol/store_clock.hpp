#pragma once

// What a Lease knows of the store's clock, and whether it goes by that clock or by its own.
//
// Going by the store's clock is what bounds a lost write. A generator goes by its own only if it is
// far ahead of the store's and has a reason: the check is off, most holders agree with it, or it
// saw the store's clock jump back. A failover then needs `recover`.

#include <chrono>
#include <optional>

#include "protocol/messages.hpp"

namespace oncely {

class StoreClock {
 public:
  explicit StoreClock(bool checking) : checking_(checking) {}

  /// Takes the clock of a reply, if it has one, to a request that was sent at `sent`.
  void note(const StoreState& reply, BootTime sent, Now now);

  /// Whether no mark may be written until a witness has agreed with the wall clock.
  [[nodiscard]] bool needs_check(Now now) const;
  /// Whether the wall clock has crept far ahead of the store's since its check.
  [[nodiscard]] bool disputed() const { return checking_ && ahead_ && !outvoted_; }
  void pass_check(Now now);
  void forget_check() { checked_.reset(); }

  /// A time that the clock which it goes by has reached.
  [[nodiscard]] WallTime reached(Now now) const;
  /// A time that neither that clock nor the store's had passed at the last reply.
  [[nodiscard]] WallTime at_most(Now now) const;

  /// Whether grants may reach further than the store's clock allows.
  [[nodiscard]] bool unbounded() const { return !checking_ || goes_by_own_clock(); }
  /// Whether a reading is worth the write that it costs on some stores.
  [[nodiscard]] bool stale(Now now) const;
  /// The wall clock minus the store's, as far as the last reading proves one. Other hosts take it
  /// for a vote, so a slow reply must not falsify it.
  [[nodiscard]] std::optional<std::chrono::milliseconds> offset() const;
  /// Whether the wall clock has moved against the boot clock since then, which outdates the offset.
  [[nodiscard]] bool stepped(Now now) const;

 private:
  struct Reading {
    WallTime clock;
    std::chrono::milliseconds step;
    std::chrono::milliseconds offset;
    Now at;
  };

  [[nodiscard]] bool goes_by_own_clock() const { return !reading_ || (ahead_ && !disputed()); }

  bool checking_;
  std::optional<Reading> reading_;
  std::optional<Now> checked_;
  bool ahead_ = false;  // of the store's clock, by more than the tolerance
  bool outvoted_ = false;
};

}  // namespace oncely
