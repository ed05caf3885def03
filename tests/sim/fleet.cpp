#include "sim/fleet.hpp"

#include "protocol/clock_check.hpp"

namespace oncely::sim {

void Fleet::check_mark(const Actor& writer, const Write& write) {
  // A write that confirms a loss keeps the mark that it finds, which may be a wrong clock's.
  if (mark_in(write) == mark_in({write.key, {}, write.expected.value_or("")})) return;
  const WallTime mark = start_of(space.layout, Tick{mark_in(write)});
  const WallTime now = stage.world.true_time();
  highest_mark = std::max(highest_mark, mark);
  if (mark <= now + furthest_mark) return;
  throw Violation{"burnt node", fmt::format("{} asked for {} for the next {:.0f} s", writer.name,
                                            write.key, seconds(mark - now))};
}

void Fleet::check_vote(const Actor& writer, const Write& write, Span clock_error) {
  if (stage.restores == Restores::never) return;
  if (number_in(write, "unbounded")) {
    if (!reported_ahead) throw Violation{"false witness", writer.name + " goes by its own clock"};
    if (!std::exchange(stage.outvoted, true)) stage.world.count(Tally::outvoted);
  }
  // The registry's clock may be behind by half the tolerance.
  if (clock_error > clock_tolerance / 2) reported_ahead = true;
}

}  // namespace oncely::sim
