#include "infer/tick.hpp"

#include <numeric>

namespace oncely::infer {
namespace {

constexpr std::int64_t longest_tick = 60'000;
constexpr int least_shift = 2;
constexpr int most_shift = 55;
/// Less room than this for node and sequence suggests that a node's bits were taken for the time.
constexpr int usual_least_shift = 10;
/// With fewer different times than this, a node's highest bit can pass for a bit of the time.
/// Such a mistake mostly gives an unusual tick, so that needs more.
constexpr std::size_t fewest_ticks = 60;
constexpr std::size_t fewest_unusual_ticks = 300;

bool is_usual(std::int64_t tick) { return tick == 1 || tick == 10 || tick == 100 || tick == 1000; }

/// Whether a coin is most unlikely to show `heads` so seldom or so often.
bool is_biased(std::size_t heads, std::size_t throws) {
  const auto count = static_cast<double>(throws);
  return std::abs(2 * static_cast<double>(heads) - count) > 4.5 * std::sqrt(count);
}

/// The IDs of a burst share their time, so this takes one ID for each value of the bits above
/// `bit`.
std::vector<std::uint64_t> independent_ids(std::span<const Row> rows, int bit) {
  std::vector<std::uint64_t> ids;
  for (const Row& row : rows) {
    if (ids.empty() || ids.back() >> bit >> 1U != row.id >> bit >> 1U) {
      ids.push_back(row.id);
    } else if (detail::mix(row.id) < detail::mix(ids.back())) {
      ids.back() = row.id;
    }
  }
  return ids;
}

/// Whether IDs that agree in the bits of `mask` also tend to agree in `bit`.
bool depends_on(std::vector<std::uint64_t> ids, int bit, std::uint64_t mask) {
  std::ranges::sort(ids, {}, [mask](auto id) { return std::pair(id & mask, detail::mix(~id)); });
  std::size_t pairs = 0;
  std::size_t alike = 0;
  for (std::size_t i = 1; i < ids.size(); ++i) {
    const std::uint64_t differing = ids[i - 1] ^ ids[i];
    if ((differing & mask) != 0) continue;
    ++pairs;
    alike += ((differing >> bit) & 1U) == 0 ? 1U : 0U;
  }
  return is_biased(alike, pairs);
}

bool is_no_time(std::span<const Row> rows, int bit) {
  const std::vector<std::uint64_t> ids = independent_ids(rows, bit);
  const auto ones = std::ranges::count(ids, 1U, [bit](auto id) { return (id >> bit) & 1U; });
  // A sequence that never resets makes the lowest bits differ, so the nearest are also tried alone.
  const std::uint64_t nearest = low_bits(bit) & ~low_bits(std::max(bit - 5, 0));
  return is_biased(static_cast<std::size_t>(ones), ids.size()) ||
         depends_on(ids, bit, low_bits(bit)) || depends_on(ids, bit, nearest);
}

/// Whether the rows come on a beat, as those of a job that runs each second do. Then the low bits
/// of the time are not random either.
bool has_beat(std::span<const Row> rows, int shift) {
  std::size_t steps = 0;
  std::size_t shared = 0;
  std::uint64_t before = 0;
  for (std::size_t i = 1; i < rows.size(); ++i) {
    const std::uint64_t step = (rows[i].id >> shift) - (rows[i - 1].id >> shift);
    if (step == 0) continue;
    ++steps;
    shared += std::gcd(step, std::exchange(before, step)) > 1 ? 1U : 0U;
  }
  // Two random numbers share a factor in four cases of ten.
  return shared > steps / 10 * 8;
}

}  // namespace

int lowest_time_bit(std::span<const Row> rows, int from, int until) {
  while (until > from && !is_no_time(rows, until - 1)) --until;
  return until;
}

std::optional<TickFit> fit_tick(std::span<const Row> rows, TimeField odd,
                                std::optional<TimeField> preset) {
  std::vector<TimeField> fields;
  for (TimeField field = odd; field.tick <= longest_tick; field.tick *= 2, ++field.shift) {
    if (field.shift >= least_shift && field.shift <= most_shift) fields.push_back(field);
  }
  if (fields.empty()) return std::nullopt;
  const int lowest = fields.front().shift;
  const int shift = lowest_time_bit(rows, lowest, fields.back().shift);
  const TimeField shown = fields[static_cast<std::size_t>(shift - lowest)];
  const bool few = independent_ids(rows, shift).size() <
                   (is_usual(shown.tick) ? fewest_ticks : fewest_unusual_ticks);
  if (preset == shown && !few) return TickFit{shown};

  const auto found = std::ranges::find_if(fields, is_usual, &TimeField::tick);
  const TimeField usual = preset ? *preset : found == fields.end() ? shown : *found;
  const TimeField doubled{2 * shown.tick, shift + 1};
  // If the bit below looks like time too, the nodes may fill their field.
  if (few || shift < usual_least_shift || !is_no_time(rows, shift - 1)) {
    if (preset && !few) return TickFit{*preset};
    return usual.shift > shift ? TickFit{usual, shown} : TickFit{shown, doubled};
  }
  // A short field of nodes that are all in use can pass for the lowest bits of the time.
  if (usual.shift > shift) return preset ? TickFit{usual, shown} : TickFit{shown, usual};
  if (shift > lowest && shown != usual && has_beat(rows, shift)) return TickFit{usual, shown};
  if (shift > lowest && has_beat(rows, shift)) return TickFit{shown, fields.front()};
  return TickFit{shown};
}

}  // namespace oncely::infer
