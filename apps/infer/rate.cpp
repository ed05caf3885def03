#include "infer/rate.hpp"

#include <optional>

namespace oncely::infer {
namespace {

using Outcome = RateFit::Outcome;

constexpr std::size_t fewest_rows = 10;
constexpr std::size_t most_rows = 3000;
/// Among fewer rows than this, a few wrong ones can hide that the IDs rise.
constexpr std::size_t fewest_unrelated_rows = 60;

/// Picks rows whose times differ. A bulk load with one time fits any rate, and would drown the
/// rest.
std::vector<Row> thinned(std::span<const Row> rows) {
  std::vector<Row> distinct(rows.begin(), rows.end());
  std::ranges::sort(distinct, {}, [](Row row) { return std::pair(row.time, detail::mix(row.id)); });
  distinct.erase(std::ranges::unique(distinct, {}, &Row::time).begin(), distinct.end());
  // With few different times, as dates have, the wrong rows would hold most of them.
  if (distinct.size() < rows.size() / 5) distinct.assign(rows.begin(), rows.end());
  std::ranges::sort(distinct, {}, &Row::id);
  const std::size_t count = std::min(distinct.size(), most_rows);
  std::vector<Row> picked(count);
  for (std::size_t i = 0; i < count; ++i) picked[i] = distinct[i * distinct.size() / count];
  return picked;
}

/// Returns the rate between each row and the row half the table later, in rising order.
std::vector<double> pair_rates(std::span<const Row> rows) {
  std::vector<double> rates;
  const std::size_t half = rows.size() / 2;
  for (std::size_t i = 0; i + half < rows.size(); ++i) {
    const Row& later = rows[i + half];
    rates.push_back(static_cast<double>(later.time - rows[i].time) /
                    static_cast<double>(later.id - rows[i].id));
  }
  std::ranges::sort(rates);
  return rates;
}

/// Every tick that is tried is one of these, doubled any number of times. That covers each tick up
/// to 100 ms, and each that divides a minute. The usual ones come first, so that they win a tie.
std::vector<std::int64_t> odd_ticks() {
  std::vector<std::int64_t> ticks{1, 5, 125, 25, 625, 1875, 375};
  for (std::int64_t tick = 3; tick < 100; tick += 2) {
    if (tick != 5 && tick != 25) ticks.push_back(tick);
  }
  return ticks;
}

/// Returns how far each row's time lies from a line of this rate, in rising order.
std::vector<double> residuals(std::span<const Row> rows, double rate) {
  const Row middle = rows[rows.size() / 2];
  return sorted_values(rows, [&](const Row& row) {
    const double ids = row.id < middle.id ? -static_cast<double>(middle.id - row.id)
                                          : static_cast<double>(row.id - middle.id);
    return static_cast<double>(row.time - middle.time) - ids * rate;
  });
}

double most_within(std::span<const double> sorted, double window) {
  std::size_t most = 0;
  for (std::size_t low = 0, high = 0; high < sorted.size(); ++high) {
    while (sorted[high] - sorted[low] > window) ++low;
    most = std::max(most, high - low + 1);
  }
  return static_cast<double>(most);
}

/// Whether one count is larger than another by more than chance would make it.
bool beats(double count, double other) { return count - other > 2.5 * std::sqrt(count + other); }

}  // namespace

RateFit fit_rate(std::span<const Row> all_rows, double resolution) {
  if (all_rows.size() < fewest_rows) return {};
  const std::vector<Row> rows = thinned(all_rows);
  if (rows.size() < fewest_rows) return {};
  const auto times = sorted_values(rows, [](Row row) { return static_cast<double>(row.time); });
  const double span = quantile(times, 0.85) - quantile(times, 0.15);
  if (span < 3 * resolution) return {};
  const std::vector<double> rates = pair_rates(rows);
  if (quantile(rates, 0.25) <= 0) {
    if (rows.size() < fewest_unrelated_rows) return {};
    if (quantile(rates, 0.35) <= 0) return {Outcome::unrelated};
  }

  const double measured = quantile(rates, 0.5);
  std::vector<TimeField> fields;
  std::vector<std::vector<double>> fits;
  double noise = span;
  for (const std::int64_t tick : odd_ticks()) {
    const auto shift = std::lround(std::log2(static_cast<double>(tick) / measured));
    fields.push_back({tick, static_cast<int>(shift)});
    fits.push_back(residuals(rows, fields.back().rate()));
    noise = std::min(noise, width(densest_third(fits.back())));
  }
  const std::vector<double> free_fit = residuals(rows, measured);
  noise = std::min(noise, width(densest_third(free_fit)));

  const double window = 4 * noise + 2;
  std::vector<double> counts(fits.size());
  std::ranges::transform(fits, counts.begin(), [&](auto& fit) { return most_within(fit, window); });
  const double most = std::ranges::max(counts);
  const auto best = std::ranges::find_if(counts, [most](double own) { return !beats(most, own); });
  const TimeField field = fields[static_cast<std::size_t>(best - counts.begin())];
  // No tick and no plausible delay is as long as this.
  if (noise > resolution + 120'000) return {Outcome::unsteady, field};
  // The bits below the time can tilt the measured line by up to a tick, which is no other rate.
  const double wide = window + resolution + 1000;
  const auto in_wide = [wide](const auto& fit) { return most_within(fit, wide); };
  if (beats(in_wide(free_fit), in_wide(*std::ranges::max_element(fits, {}, in_wide))))
    return {Outcome::no_tick, field};
  const auto close =
      std::ranges::count_if(counts, [most](double own) { return !beats(most, own); });
  return {close == 1 ? Outcome::sure : Outcome::close, field};
}

}  // namespace oncely::infer
