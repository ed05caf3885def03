#include "infer/inference.hpp"

#include <fmt/core.h>

#include <bit>

#include "infer/rate.hpp"
#include "time/times.hpp"

namespace oncely::infer {
namespace {

using Outcome = Inference::Outcome;

/// The split is worked out from at most this many IDs.
constexpr std::size_t most_split_ids = 200'000;

double resolution_of(std::span<const Row> rows) {
  for (const std::int64_t step : {86'400'000, 3'600'000, 60'000, 1000, 100, 10}) {
    const auto on_step = [step](const Row& row) { return row.time % step == 0; };
    if (10 * std::ranges::count_if(rows, on_step) >= 8 * std::ssize(rows))
      return static_cast<double>(step);
  }
  return 1;
}

bool fits(const Row& row, TimeField field, const EpochFit& epoch) {
  if (row.time == Row::no_time) return false;
  const double value = field.epoch_of(row);
  return value >= epoch.lowest_fit && value <= epoch.highest_fit;
}

std::vector<Row> fitting(std::vector<Row> rows, TimeField field, const EpochFit& epoch) {
  std::erase_if(rows, [&](const Row& row) { return !fits(row, field, epoch); });
  return rows;
}

bool has_epoch(const Layout& layout, const EpochFit& epoch) {
  return layout.epoch().time_since_epoch().count() == epoch.epoch;
}

/// Returns the field of a preset that decodes most IDs to their rows' times. That is no accident
/// even in a few rows, which could not show a rate.
std::optional<TimeField> preset_field(const std::vector<Row>& rows, const TimeColumn& column) {
  for (const std::string_view name : presets_with_time_first()) {
    const Layout preset = *Layout::parse(name);
    const TimeField field = TimeField::of(preset);
    const EpochFit epoch = fit_epoch(rows, field, column);
    if (epoch.narrow() && has_epoch(preset, epoch) &&
        2 * fitting(rows, field, epoch).size() > rows.size()) {
      return field;
    }
  }
  return std::nullopt;
}

TimeField with_odd_tick(TimeField field) {
  const int twos = std::countr_zero(static_cast<std::uint64_t>(field.tick));
  return {field.tick >> twos, field.shift - twos};
}

/// Whether the IDs are spread evenly, over five minutes or more. A few bursts of Snowflakes are
/// not, and the IDs of one burst can look like a counter's or seem unrelated to their times.
bool is_even(std::span<const Row> rows) {
  const auto times = sorted_values(rows, [](Row row) { return static_cast<double>(row.time); });
  if (quantile(times, 0.85) - quantile(times, 0.15) < 300'000) return false;
  std::vector<std::uint64_t> gaps;
  const std::size_t tenth = rows.size() / 10;
  for (std::size_t i = tenth + 1; i + tenth < rows.size(); ++i)
    gaps.push_back(rows[i].id - rows[i - 1].id);
  std::ranges::sort(gaps);
  const std::uint64_t mean = (rows[rows.size() - 1 - tenth].id - rows[tenth].id) / gaps.size();
  return mean / 20 <= gaps[gaps.size() / 2];
}

/// A Snowflake leaves room for a node and a sequence in each tick, and most of that room stays
/// empty. A counter grows slowly, and its low bits take every value.
bool rises_like_counter(std::span<const Row> rows, const RateFit& rate) {
  if (rate.outcome == RateFit::Outcome::too_little || rate.field.rate() <= 1.0 / 256) return false;
  // A stride such as 10 or 1,000 fixes up to 3 bits, so those say nothing.
  const int bits_a_tenth = static_cast<int>(std::floor(std::log2(100 / rate.field.rate())));
  return is_even(rows) && lowest_time_bit(rows, 4, std::max(bits_a_tenth, 4)) == 4;
}

/// Returns the IDs of some ticks, chosen at random, in rising order.
std::vector<std::uint64_t> ids_of_whole_ticks(const RowStore& rows, const Inference& found) {
  const TimeField field = found.tick.field;
  std::vector<std::uint64_t> ids;
  std::uint64_t limit = UINT64_MAX;
  const auto left_out = [&](std::uint64_t id) { return detail::mix(id >> field.shift) > limit; };
  rows.for_each([&](const Row& row) {
    if (left_out(row.id) || !fits(row, field, found.epoch)) return;
    if (ids.size() < most_split_ids) ids.push_back(row.id);
    // One tick may hold more IDs than the limit, and the last tick must stay.
    if (ids.size() < most_split_ids || limit == 0) return;
    const std::uint64_t before = std::exchange(limit, limit / 2);
    if (std::ranges::all_of(ids, left_out)) {
      limit = before;
      ids.resize(most_split_ids / 2);
    }
    std::erase_if(ids, left_out);
  });
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
  return ids;
}

Result<Layout> build_layout(const Inference& found, bool sign_bit_used) {
  const auto [tick, shift] = found.tick.field;
  const auto [node_low, sequence_bits] = found.split.split;
  // A layout's time may span at most 2^56 ms.
  const int most_time_bits = 56 - static_cast<int>(std::bit_width(std::uint64_t(tick) - 1));
  const std::string node = fmt::format("node:{}", shift - sequence_bits);
  const std::string sequence = fmt::format("sequence:{}", sequence_bits);
  return Layout::parse(
      fmt::format("time:{},{},{},epoch={},tick={}ms",
                  std::min((sign_bit_used ? 64 : 63) - shift, most_time_bits),
                  node_low ? sequence : node, node_low ? node : sequence,
                  format_time(WallTime(std::chrono::milliseconds(found.epoch.epoch))), tick));
}

/// Whether the bits below the time are random, as a hash is.
bool has_hash(std::span<const Row> rows, int shift) {
  return rows.size() >= 30 && lowest_time_bit(rows, 0, shift) == 0;
}

void choose_split(const RowStore& rows, Inference& found) {
  std::vector<Layout> presets;
  for (const std::string_view name : presets_with_time_first()) {
    const Layout preset = *Layout::parse(name);
    if (TimeField::of(preset) == found.tick.field) presets.push_back(preset);
  }
  const auto others = std::ranges::stable_partition(
      presets, [&](const Layout& preset) { return has_epoch(preset, found.epoch); });
  found.split = fit_split(ids_of_whole_ticks(rows, found), found.tick.field.shift, presets,
                          presets.size() - others.size());
}

void name_presets(std::span<const Row> sample, Inference& found) {
  for (const std::string_view name : presets_with_time_first()) {
    const Layout preset = *Layout::parse(name);
    if (TimeField::of(preset) != found.tick.field || !has_epoch(preset, found.epoch)) continue;
    const bool split_fits = preset.mintable() ? Split::of(preset) == found.split.split
                                              : has_hash(sample, preset.time_shift());
    if (!split_fits || !preset.try_decompose(Id(sample.back().id))) continue;
    if (found.presets.empty()) found.layout = preset;
    found.presets.push_back(name);
  }
  if (found.layout.mintable()) return;
  found.split = {Split::of(found.layout), true, found.layout.sequence_bits(),
                 found.layout.sequence_bits()};
}

/// Goes through every row, so that no node is missed however rare it is.
void list_nodes(const RowStore& rows, Inference& found) {
  const Layout& layout = found.layout;
  found.nodes.resize(layout.mintable() ? layout.max_node() + 1 : 0);
  found.other_nodes = found.nodes;
  rows.for_each([&](const Row& row) {
    const bool fit = fits(row, found.tick.field, found.epoch);
    found.fitting_rows += fit ? 1U : 0U;
    if (fit) found.highest = std::max(found.highest, Id(row.id));
    if (!layout.mintable()) return;
    (fit ? found.nodes : found.other_nodes)[(row.id >> layout.node_shift()) & layout.max_node()] =
        true;
  });
  for (std::size_t node = 0; node < found.nodes.size(); ++node) {
    if (found.nodes[node]) found.other_nodes[node] = false;
  }
}

}  // namespace

Inference infer_layout(const RowStore& rows, TimeColumn column) {
  std::vector<Row> sample = rows.sample();
  if (sample.size() < 3) return {};
  column.resolution = resolution_of(sample);
  const std::optional<TimeField> preset = preset_field(sample, column);
  using Rate = RateFit::Outcome;
  const RateFit rate =
      preset ? RateFit{Rate::sure, with_odd_tick(*preset)} : fit_rate(sample, column.resolution);
  if (rate.outcome == Rate::unrelated)
    return {is_even(sample) ? Outcome::unrelated : Outcome::clustered};
  if (!preset && sample[sample.size() - 1 - sample.size() / 10].id <= UINT32_MAX)
    return {Outcome::counter};
  // A counter under an even load can have a tick's rate, just like a layout with few low bits.
  if (!preset && rises_like_counter(sample, rate))
    return {rate.outcome == Rate::sure ? Outcome::no_layout : Outcome::counter};
  if (rate.outcome == Rate::too_little) return {};
  if (rate.outcome == Rate::unsteady) return {Outcome::unsteady};
  if (rate.outcome == Rate::no_tick) return {Outcome::no_layout};

  // Wrong rows would blur the bits, so they are left out before the tick is chosen.
  TimeField rough = rate.field;
  for (; rough.shift < 0; ++rough.shift) rough.tick *= 2;
  if (rough.shift > 62) return {Outcome::no_layout};
  const std::size_t sampled = sample.size();
  sample = fitting(sample, rough, fit_epoch(sample, rough, column));
  const auto tick = fit_tick(sample, rate.field, preset);
  if (!tick) return {Outcome::no_layout};

  Inference found{Outcome::snowflake};
  found.rate_sure = rate.outcome == Rate::sure && 2 * sample.size() > sampled;
  found.tick = *tick;
  found.epoch = fit_epoch(sample, tick->field, column);
  choose_split(rows, found);
  const Result<Layout> layout = build_layout(found, sample.back().id > INT64_MAX);
  if (!layout) return {Outcome::no_layout};
  found.layout = *layout;
  name_presets(sample, found);
  list_nodes(rows, found);
  return found;
}

}  // namespace oncely::infer
