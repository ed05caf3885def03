// Layouts as text: the presets, and reading and writing specs.

#include <oncely/layout.hpp>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "layout/tick.hpp"
#include "text/strings.hpp"
#include "time/times.hpp"

namespace oncely {
namespace {

using namespace std::literals;

struct Preset {
  std::string_view name;
  std::string_view spec;
};

constexpr std::string_view twitter_spec =
    "time:41,datacenter:5,worker:5,sequence:12,epoch=2010-11-04T01:42:54.657Z,tick=1ms";
constexpr std::string_view leaf_spec =
    "time:41,node:10,sequence:12,epoch=2010-11-04T01:42:54.657Z,tick=1ms";
constexpr std::string_view idgen_spec = "time:41,node:10,sequence:12,epoch=2015-01-01,tick=1ms";

// Add a preset only at the end. A layout takes the name of the first preset that it equals, and the
// C interface finds presets by their index. Each spec is written as `Layout::spec` prints it.
constexpr auto known_presets = std::to_array<Preset>({
    {"default", "time:41,node:10,sequence:12,epoch=2024-01-01,tick=1ms"},
    {"twitter", twitter_spec},
    {"discord", "time:42,worker:5,process:5,sequence:12,epoch=2015-01-01,tick=1ms"},
    {"instagram", "time:41,node:13,sequence:10,epoch=2011-08-24T21:07:01.721Z,tick=1ms"},
    {"sonyflake", "time:39,sequence:8,node:16,epoch=2014-09-01,tick=10ms"},
    {"sonyflake2", "time:39,sequence:8,node:16,epoch=2025-01-01,tick=10ms"},
    {"tsid", "time:42,node:10,sequence:12,epoch=2020-01-01,tick=1ms"},
    {"mastodon", "time:48,hash:16,epoch=1970-01-01,tick=1ms"},
    {"mybatis-plus", twitter_spec},
    {"hutool", twitter_spec},
    {"leaf", leaf_spec},
    {"bwmarrin", leaf_spec},
    {"baidu", "time:28,node:22,sequence:13,epoch=2016-05-19T16:00:00.000Z,tick=1000ms"},
    {"shardingsphere", "time:41,node:10,sequence:12,epoch=2016-11-01,tick=1ms"},
    {"idgen", idgen_spec},
    {"katsubushi", idgen_spec},
    {"yitter", "time:51,node:6,sequence:6,epoch=2020-02-19T18:20:02.000Z,tick=1ms"},
    {"yitter-csharp", "time:51,node:6,sequence:6,epoch=2020-02-20T02:20:02.020Z,tick=1ms"},
    {"cosid", "time:41,node:10,sequence:12,epoch=2019-12-24T16:00:00.000Z,tick=1ms"},
    {"cosid-seconds", "time:31,node:10,sequence:22,epoch=2019-12-24T16:00:00.000Z,tick=1000ms"},
    {"pgedge", "time:41,node:10,sequence:12,epoch=2023-01-01,tick=1ms"},
    {"clickhouse", "time:41,node:10,sequence:12,epoch=1970-01-01,tick=1ms"},
    {"seata", "node:10,time:41,sequence:12,epoch=2020-05-02T16:00:00.000Z,tick=1ms"},
    {"tiktok", "time:32,hash:32,epoch=1970-01-01,tick=1000ms"},
    {"linkedin", "time:41,hash:22,epoch=1970-01-01,tick=1ms"},
    {"js53", "time:41,node:5,sequence:7,epoch=2024-01-01,tick=1ms"},
});

const Preset* find_preset(std::string_view name) {
  const auto* found = std::ranges::find(known_presets, lower(trim(name)), &Preset::name);
  return found == known_presets.end() ? nullptr : found;
}

constexpr std::size_t longest_spec = 200;
constexpr int widest_node = 24;
constexpr int widest_sequence = 31;
constexpr int widest_hash = 32;
// This is about 2 million years. The limit keeps all arithmetic on times far from overflow.
constexpr std::int64_t longest_life_ms = std::int64_t{1} << 56;

}  // namespace

/// Builds a Layout from the items of a spec. An error says only what is wrong with the spec.
class LayoutReader {
 public:
  Result<Layout> read(std::string_view spec) {
    if (trim(spec).size() > longest_spec) return bad_argument("it is too long");
    std::vector<std::string_view> items = split(spec, ',');
    if (const Preset* preset = find_preset(items.front())) {
      TRY(start_from(*preset));
      items.erase(items.begin());
    }
    for (const std::string_view item : items) TRY(read_item(trim(item)));
    TRY(arrange());
    TRY(check_limits());
    return layout_;
  }

 private:
  /// Later items replace the preset's epoch, tick or widths, and keep the order of its fields.
  Result<void> start_from(const Preset& preset) {
    for (const std::string_view item : split(preset.spec, ',')) TRY(read_item(item));
    given_.clear();
    varied_ = preset.name;
    return {};
  }

  Result<void> read_item(std::string_view item) {
    const std::size_t cut = item.find_first_of(":=");
    if (cut == std::string_view::npos) {
      return bad_argument(in_quotes(item) + (find_preset(item) != nullptr
                                                 ? " is a preset, so it must come first"
                                                 : " is unknown"));
    }
    std::string name = lower(trim(item.substr(0, cut)));
    const std::string_view value = trim(item.substr(cut + 1));
    if (name == "shard") name = "node";
    if (!given_.insert(name).second) return bad_argument(in_quotes(name) + " comes twice");
    if (name == "epoch") {
      layout_.epoch_ = TRY(parse_fixed_time(value));
    } else if (name == "tick") {
      const auto tick = parse_duration(value);
      if (!tick || *tick < 1ms || *tick > 1min)
        return bad_argument("the tick must be from 1ms to 1m");
      layout_.tick_ = *tick;
    } else {
      return read_width(name, value);
    }
    return {};
  }

  Result<void> read_width(const std::string& field, std::string_view value) {
    if (!varied_.empty() && !bits_.contains(field)) {
      return bad_argument(std::string(varied_) + " has no " + in_quotes(field) +
                          "; you can change its epoch, its tick and the widths of " + order_);
    }
    const auto bits = parse_number(value, 1, 62);
    if (!bits) return bad_argument(in_quotes(field) + " needs a width from 1 to 62 bits");
    bits_[field] = static_cast<int>(*bits);
    if (varied_.empty()) order_ += (order_.empty() ? "" : ",") + field;
    return {};
  }

  Result<void> arrange() {
    layout_.time_bits_ = bits_["time"];
    layout_.sequence_bits_ = bits_["sequence"] + bits_["hash"];
    layout_.node_bits_ = bits_["node"] + bits_["datacenter"] + bits_["worker"] + bits_["process"];
    if (order_ == "time,hash") return {};
    using Split = Layout::Split;
    for (const auto& [node, split, high_bits] :
         {std::tuple{"node", Split::none, 0},
          std::tuple{"datacenter,worker", Split::datacenter_worker, bits_["datacenter"]},
          std::tuple{"worker,process", Split::worker_process, bits_["worker"]}}) {
      layout_.split_ = split;
      layout_.split_high_bits_ = high_bits;
      using enum Layout::Place;
      for (const auto& [place, order] :
           {std::pair{middle, "time,"s + node + ",sequence"},
            std::pair{low, "time,sequence,"s + node}, std::pair{high, node + ",time,sequence"s}}) {
        layout_.node_place_ = place;
        if (order_ == order) return {};
      }
    }
    return bad_argument(
        "the fields must be time first, then node (or datacenter,worker) and sequence in either "
        "order; for decoding only, they can also be node,time,sequence or time,hash");
  }

  Result<void> check_limits() const {
    const int total = bits_of(layout_);
    if (total > 64)
      return bad_argument("its fields take " + std::to_string(total) + " bits, and an ID has 64");
    if (layout_.node_bits_ > widest_node ||
        layout_.sequence_bits_ > (layout_.node_bits_ > 0 ? widest_sequence : widest_hash)) {
      return bad_argument("a node has at most " + std::to_string(widest_node) +
                          " bits and a sequence " + std::to_string(widest_sequence));
    }
    if (layout_.tick_.count() > longest_life_ms >> layout_.time_bits_) {
      return bad_argument("its time field spans over 2 million years; give it fewer bits");
    }
    if (layout_.epoch_ < WallTime()) return bad_argument("its epoch is before 1970");
    // A time zone's offset could carry the epoch into a year that `parse` cannot read back.
    if (layout_.epoch_ >= std::chrono::sys_days(std::chrono::year(10'000) / 1 / 1)) {
      return bad_argument("its epoch is after the year 9999");
    }
    return {};
  }

  Layout layout_;
  std::map<std::string, int> bits_;
  std::string order_;
  std::set<std::string> given_;
  std::string_view varied_;  // The name of the preset that the spec starts from, if any.
};

Result<Layout> Layout::parse(std::string_view text) {
  const auto layout = LayoutReader().read(text);
  if (layout) return *layout;
  return bad_argument(in_quotes(text) + " is no layout: " + layout.error().what() +
                      "\n  presets: " + join(presets(), ", ") +
                      "\n  varied:  twitter,epoch=2016-11-01" +
                      "\n  a spec:  " + std::string(known_presets[0].spec));
}

std::vector<std::string_view> Layout::presets() {
  std::vector<std::string_view> names;
  names.reserve(known_presets.size());
  for (const Preset& preset : known_presets) names.push_back(preset.name);
  return names;
}

std::string Layout::spec() const {
  std::string text;
  for (const Field& field : fields()) {
    text += std::string(field.name) + ':' + std::to_string(field.bits) + ',';
  }
  std::string epoch = format_time(epoch_);
  if (epoch.ends_with("T00:00:00.000Z")) epoch.resize(epoch.find('T'));
  return text + "epoch=" + epoch + ",tick=" + std::to_string(tick_.count()) + "ms";
}

std::string Layout::name() const {
  std::string text = spec();
  for (const Preset& preset : known_presets) {
    if (preset.spec == text) return std::string(preset.name);
  }
  return text;
}

}  // namespace oncely
