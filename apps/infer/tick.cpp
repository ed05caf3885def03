#include "infer/tick.hpp"

#include <numeric>

namespace oncely::infer {
namespace {

constexpr std::int64_t longest_tick = 60'000;
constexpr int least_shift = 2;
constexpr int most_shift = 55;

bool is_usual(std::int64_t tick) { return tick == 1 || tick == 10 || tick == 100 || tick == 1000; }

/// Whether a coin is most unlikely to show `heads` so seldom or so often.
bool is_biased(std::size_t heads, std::size_t throws) {
  const auto count = static_cast<double>(throws);
  return std::abs(2 * static_cast<double>(heads) - count) > 4.5 * std::sqrt(count);
}

bool is_no_time(std::span<const Row> rows, int bit) {
  // The IDs of a burst share their time, so only one ID is used for each value of the higher bits.
  std::vector<std::uint64_t> ids;
  for (const Row& row : rows) {
    if (ids.empty() || ids.back() >> bit >> 1U != row.id >> bit >> 1U) {
      ids.push_back(row.id);
    } else if (detail::mix(row.id) < detail::mix(ids.back())) {
      ids.back() = row.id;
    }
  }
  const auto value = [bit](std::uint64_t id) { return (id >> bit) & 1U; };
  if (is_biased(static_cast<std::size_t>(std::ranges::count(ids, 1U, value)), ids.size()))
    return true;
  const auto below = [bit](std::uint64_t id) { return id & low_bits(bit); };
  std::ranges::sort(ids, {}, [&](auto id) { return std::pair(below(id), detail::mix(~id)); });
  std::size_t pairs = 0;
  std::size_t alike = 0;
  for (std::size_t i = 1; i < ids.size(); ++i) {
    if (below(ids[i - 1]) != below(ids[i])) continue;
    ++pairs;
    alike += value(ids[i - 1]) == value(ids[i]) ? 1U : 0U;
  }
  return is_biased(alike, pairs);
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
  if (preset == shown) return TickFit{shown};

  const auto found = std::ranges::find_if(fields, is_usual, &TimeField::tick);
  const TimeField usual = preset ? *preset : found == fields.end() ? shown : *found;
  const TimeField doubled{2 * shown.tick, shift + 1};
  // If the bit below looks like time too, there are few rows or the nodes fill their field.
  if (!is_no_time(rows, shift - 1)) {
    if (preset) return TickFit{*preset};
    return usual == shown ? TickFit{shown, doubled} : TickFit{usual, shown};
  }
  // A short field of nodes that are all in use can pass for the lowest bits of the time.
  if (usual.shift > shift) return preset ? TickFit{usual, shown} : TickFit{shown, usual};
  if (shift > lowest && shown != usual && has_beat(rows, shift)) return TickFit{usual, shown};
  if (shift > lowest && has_beat(rows, shift)) return TickFit{shown, fields.front()};
  return TickFit{shown};
}

}  // namespace oncely::infer
