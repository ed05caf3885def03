#pragma once

#include "sim/stage.hpp"

namespace oncely::sim {

/// What the Snowflake workers of one run share, and the checks of the slots that they ask to write.
struct Fleet {
  /// No mark may lie further ahead of true time than this. A wall clock that drifts or leaps
  /// together with the boot clock passes the clock check, but is wrong by minutes at most. The
  /// clocks that the check must catch are wrong by an hour or more.
  static constexpr std::chrono::minutes furthest_mark{50};

  Stage& stage;
  Namespace space{};
  WallTime highest_mark = World::origin;  ///< The highest mark that any worker has sent.
  bool reported_ahead = false;  ///< Some worker has written with a clock that is far ahead.
  bool has_twins = false;

  void check_mark(const Actor& writer, const Write& write);
  /// Checks a worker that trusts its own clock over the registry's. In runs that lose writes the
  /// registry's clock is right, so only holders whose clocks are far ahead can outvote it.
  void check_vote(const Actor& writer, const Write& write, Span clock_error);
};

}  // namespace oncely::sim
