#include "infer/doubts.hpp"

#include "zones/zone.hpp"

#include <fmt/core.h>

namespace oncely::infer {
namespace {

using Outcome = Inference::Outcome;
using Basis = EpochFit::Basis;

std::string zone_doubt(const EpochFit& epoch) {
  std::string why;
  if (epoch.basis == Basis::estimate) {
    why = "If the times are local, the real epoch is earlier or later by their zone's offset.";
  } else if (epoch.basis == Basis::quarter_hour) {
    why =
        "The epoch is no midnight in UTC. It may be a local midnight, or the times may be local "
        "ones that are labelled as UTC.";
  } else if (epoch.zone == 0) {
    why = "The times name no zone. If they are local, the epoch differs by their zone's offset.";
  } else {
    why = fmt::format(
        "The epoch is a round or a known one if the times are at {}, but an offset looks just like "
        "another epoch.",
        format_offset(std::chrono::milliseconds(epoch.zone)));
  }
  return why + (epoch.summer_time ? " Export the times in UTC."
                                  : " Say which zone the times are in by --time-zone.");
}

std::string split_doubt(const SplitFit& split) {
  constexpr std::string_view advice =
      "Check the old generator's settings, because the nodes' numbers depend on it.";
  if (!split.order_sure) {
    return fmt::format(
        "The rows do not show which bits count within a tick, so the order and widths of node and "
        "sequence are a guess. {}",
        advice);
  }
  const bool widest = split.split.sequence_bits == split.most_sequence_bits;
  return fmt::format(
      "The sequence is the lowest field, and has from {} to {} bits. {}",
      split.fewest_sequence_bits, split.most_sequence_bits,
      widest ? "The layout takes the most, so its nodes cover the real ones in either case."
             : advice);
}

std::vector<Doubt> doubts_of_snowflake(const Inference& found) {
  std::vector<Doubt> doubts;
  if (!found.rate_sure) {
    doubts.push_back({"tick",
                      "Other ticks fit nearly as well, or most rows do not fit this one. Export "
                      "more rows, over a longer time, from one generator."});
  } else if (const auto& rival = found.tick.rival) {
    doubts.push_back({"tick", fmt::format("A tick of {}ms at bit {} gives the same times, and the "
                                          "bits do not rule it out. Rows from more moments may.",
                                          rival->tick, rival->shift)});
  }
  const bool tick_sure = doubts.empty();
  if (!found.rate_sure) {
    doubts.push_back({"epoch", "It follows from the tick, and is far off if that is wrong."});
  } else if (!found.epoch.narrow()) {
    doubts.push_back(
        {"epoch", "The times are too coarse or too late to give it to a few minutes."});
  }
  if (!found.epoch.zone_sure) doubts.push_back({"zone", zone_doubt(found.epoch)});
  if (!found.split.sure()) {
    doubts.push_back({"split", split_doubt(found.split)});
  } else if (!tick_sure) {
    doubts.push_back({"split", "The width of the field below the time follows from the tick."});
  }
  return doubts;
}

}  // namespace

std::vector<Doubt> doubts_of(const Inference& found) {
  switch (found.outcome) {
    case Outcome::snowflake: return doubts_of_snowflake(found);
    case Outcome::too_little:
      return {{"layout",
               "There are too few rows, or their times are too much alike. Export at least 10 "
               "rows, and better thousands, from an hour or more."}};
    case Outcome::clustered:
      return {
          {"layout",
           "The IDs lie in a few clusters, and do not seem to rise with the times. The node may "
           "lie above the time, or the rows are from too few moments to tell."}};
    case Outcome::unsteady:
      return {{"layout",
               "The IDs rise with the times, but at no steady rate. They may come from a counter "
               "or from several layouts, or the times may not be when the rows were made."}};
    case Outcome::no_layout:
      return {{"layout",
               "The IDs rise at a steady rate, but no layout that was tried explains it. The tick "
               "may be unusual or under 1ms, the fields may be decimal digits, or the IDs may come "
               "from a counter under an even load."}};
    case Outcome::counter:
    case Outcome::unrelated: break;
  }
  return {};
}

std::string_view why_no_snowflake(const Inference& found) {
  if (found.outcome == Outcome::counter) {
    return "They lie too close together to hold a time, as auto-increment numbers do. To give "
           "these rows Snowflake IDs, use oncely backfill.";
  }
  if (found.outcome == Outcome::unrelated) {
    return "They do not rise with the times. They are random or hashed, or the times are not when "
           "the rows were made.";
  }
  return {};
}

}  // namespace oncely::infer
