#include "infer/epoch.hpp"

#include <chrono>
#include <optional>

namespace oncely::infer {
namespace {

using Basis = EpochFit::Basis;

constexpr std::int64_t hour = 3'600'000;
constexpr std::int64_t day = 24 * hour;
constexpr std::int64_t quarter = hour / 4;
/// The promptest rows are taken to be stamped within this time of their IDs, before or after.
constexpr double clock_slack = 2000;
/// A row that is later than this is counted as wrong.
constexpr double longest_delay = 600'000;

/// Finds the rows' range of epochs as if the times were in UTC.
EpochFit measure(std::span<const Row> rows, TimeField field, const TimeColumn& column) {
  const auto values = sorted_values(rows, [field](const Row& row) { return field.epoch_of(row); });
  const auto core = densest_third(values);
  const auto tick = static_cast<double>(field.tick);
  const double reach = 3 * width(core) + column.resolution + tick + clock_slack;
  const auto around = [&](double move) {
    return between(values, core.front() + move - reach, core.back() + move + reach);
  };
  const auto is_season = [&](double move) {
    return reach < quarter && around(move).size() >= values.size() / 30 + 3;
  };
  EpochFit fit;
  const bool core_is_summer = is_season(-hour);
  fit.summer_time = core_is_summer || is_season(hour);
  const auto cluster = around(core_is_summer ? -hour : 0);

  const double edge = quantile(cluster, 0.01);
  const double middle = quantile(cluster, 0.5);
  // A time that was cut to whole seconds lies up to a second early, unless all were cut alike.
  const double uncut = std::min(edge + column.resolution - 1, quantile(cluster, 0.98));
  // A wrong field gives values that no integer holds.
  const auto whole = [](double time) { return std::llround(std::clamp(time, -1e17, 1e17)); };
  fit.epoch = whole(uncut);
  fit.earliest = whole(edge - (middle - edge) - tick - clock_slack);
  fit.latest = whole(middle + column.resolution + clock_slack);
  fit.lowest_fit = edge - reach;
  fit.highest_fit = middle + reach + longest_delay + (fit.summer_time ? double{hour} : 0);
  return fit;
}

/// Adopts `epoch` if it lies in the range once the times are moved back by `zone`.
bool adopt(EpochFit& fit, std::int64_t epoch, std::int64_t zone, Basis basis) {
  if (epoch + zone < fit.earliest || epoch + zone > fit.latest) return false;
  fit.epoch = epoch;
  fit.basis = basis;
  fit.zone = zone;
  fit.earliest -= zone;
  fit.latest -= zone;
  return true;
}

/// The offsets of the world's zones, and the quarter hours between them, from the smallest.
std::vector<std::int64_t> zones() {
  std::vector<std::int64_t> all{0};
  for (std::int64_t zone = quarter; zone <= 14 * hour; zone += quarter) {
    all.push_back(zone);
    if (zone <= 12 * hour) all.push_back(-zone);
  }
  return all;
}

const std::vector<std::int64_t>& preset_epochs() {
  static const std::vector<std::int64_t> epochs = [] {
    std::vector<std::int64_t> all;
    for (const std::string_view name : presets_with_time_first())
      all.push_back(Layout::parse(name)->epoch().time_since_epoch().count());
    return all;
  }();
  return epochs;
}

std::int64_t nearest(std::int64_t time, std::int64_t unit) {
  return (time + unit / 2) / unit * unit;
}

bool starts_month(std::int64_t midnight) {
  const std::chrono::sys_days date{std::chrono::days(midnight / day)};
  return std::chrono::year_month_day(date).day() == std::chrono::day(1);
}

/// `move_round` allows an offset to reach an epoch that is a round time. Many systems start at a
/// local midnight, so that is weaker evidence than reaching an epoch such as Twitter's.
bool adopt_preset(EpochFit& fit, std::span<const std::int64_t> offsets, bool move_round) {
  const EpochFit measured = fit;
  for (const std::int64_t zone : offsets) {
    for (const std::int64_t epoch : preset_epochs()) {
      const bool round = epoch % quarter == 0 && epoch != 0;
      EpochFit own = measured;
      if ((round && zone != 0 && !move_round) || !adopt(own, epoch, zone, Basis::preset)) continue;
      if (fit.basis != Basis::preset) {
        fit = own;
        fit.zone_sure = !round;
      } else if (zone != fit.zone) {
        // The two epochs of yitter's generator differ by little more than China's offset.
        fit.zone_sure = false;
      }
    }
  }
  return fit.basis == Basis::preset;
}

bool adopt_midnight(EpochFit& fit, std::span<const std::int64_t> offsets) {
  for (const bool first_of_month : {true, false}) {
    for (const std::int64_t zone : offsets) {
      const std::int64_t midnight = nearest(fit.epoch - zone, day);
      if (first_of_month && !starts_month(midnight)) continue;
      if (adopt(fit, midnight, zone, Basis::midnight)) return true;
    }
  }
  return false;
}

}  // namespace

EpochFit fit_epoch(std::span<const Row> rows, TimeField field, const TimeColumn& column) {
  EpochFit fit = measure(rows, field, column);
  // Times in UTC have no summer, whatever zone they name.
  const bool vouched = column.vouched && !fit.summer_time;
  const bool zoned = vouched || (column.zoned && !fit.summer_time);
  const std::vector<std::int64_t> utc{0};
  const std::vector<std::int64_t> offsets = vouched || !fit.narrow() ? utc : zones();
  if (!adopt_preset(fit, offsets, !zoned) && !adopt_midnight(fit, zoned ? utc : offsets))
    adopt(fit, nearest(fit.epoch, quarter), 0, Basis::quarter_hour);
  // Local times that were exported as UTC look just like an epoch at a local midnight.
  fit.zone_sure = fit.zone_sure || vouched || (zoned && fit.basis != Basis::quarter_hour);
  return fit;
}

}  // namespace oncely::infer
