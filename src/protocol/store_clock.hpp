#pragma once

// A StoreClock holds what a Lease knows of the store's clock, and chooses which clock to go by.
//
// A generator normally goes by the store's clock, because that is what bounds a lost write. It goes
// by its own clock only if that is far ahead of the store's and it has one of three reasons: the
// check is off, most holders agree with it, or it saw the store's clock jump back. A failover then
// needs `registry recover`.

#include <chrono>
#include <optional>

#include "protocol/messages.hpp"

namespace oncely {

class StoreClock {
 public:
  explicit StoreClock(bool checking) : checking_(checking) {}

  /// Records the clock in a reply, if it has one. The request was sent at `sent`.
  void note(const StoreState& reply, BootTime sent, Now now);

  /// Returns whether a witness must agree with the wall clock before the next mark is written.
  [[nodiscard]] bool needs_check(Now now) const;
  /// Returns whether the wall clock has crept far ahead of the store's since the last check.
  [[nodiscard]] bool disputed() const { return checking_ && ahead_ && !outvoted_; }
  void pass_check(Now now);
  void forget_check() { checked_.reset(); }

  /// Returns a time that has been reached by whichever clock the generator goes by.
  [[nodiscard]] WallTime reached(Now now) const;
  /// Returns an upper bound on both `reached` and the store's clock at the last reply.
  [[nodiscard]] WallTime at_most(Now now) const;

  /// Returns whether grants may reach further than the store's clock allows.
  [[nodiscard]] bool unbounded() const { return !checking_ || goes_by_own_clock(); }
  /// Returns whether the last reading is old enough to justify another, which can cost a write.
  [[nodiscard]] bool stale(Now now) const;
  /// Returns the wall clock minus the store's, less the part that a slow reply could explain. Other
  /// hosts count this offset as a vote in their clock check, so a slow reply must not inflate it.
  [[nodiscard]] std::optional<std::chrono::milliseconds> offset() const;
  /// Returns whether the wall clock has stepped since the last reading, which outdates `offset`.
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
  bool ahead_ = false;  // The wall clock is ahead of the store's by more than the tolerance.
  bool outvoted_ = false;
};

}  // namespace oncely
