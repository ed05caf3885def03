#include "audit/audit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "audit/id_sorter.hpp"
#include "audit/repeat_finder.hpp"
#include "diagnostics/try.hpp"
#include "kinds/inspection.hpp"
#include "kinds/spellings.hpp"
#include "layout/tick.hpp"
#include "os/clocks.hpp"
#include "text/strings.hpp"

namespace oncely {
namespace {

constexpr std::uint64_t progress_step = std::uint64_t{1} << 16U;
constexpr std::size_t longest_listed_input = 200;

}  // namespace

/// The part of an audit that depends on the width of the IDs.
class Audit::Tally {
 public:
  virtual ~Tally() = default;

  /// Counts `item` and all that follows it in its file.
  virtual void read(IdText item, IdReader& reader) = 0;
  virtual void finish() = 0;
};

template <typename Key>
class Audit::TallyOf final : public Tally {
 public:
  explicit TallyOf(Audit& audit)
      : audit_(audit),
        report_(audit.report_),
        format_(*audit.first_.format),
        layout_(audit.options_.layout.value_or(Layout())),
        sorter_(audit.options_.memory, audit.options_.temp_folder) {}

  void read(IdText item, IdReader& reader) override {
    Key highest{};
    WallTime latest = WallTime::min();
    DecodedId id;
    const auto decode = format_.decode;
    bool usual = audit_.is_usual();
    do {
      bool valid = item.problem.empty() && usual && decode(item.text, layout_, id);
      if (!valid && item.problem.empty()) {
        valid = decode_slowly(item.text, id);
        usual = audit_.is_usual();
      }
      if (!valid) {
        audit_.refuse(item);
        continue;
      }
      Key key{};
      std::copy_n(id.words.begin(), key.size(), key.begin());
      const std::uint64_t place = audit_.lines_ + item.line;
      sorter_.add(key, place);
      const bool behind = below(key, highest);
      report_.out_of_order += behind ? 1 : 0;
      highest = behind ? highest : key;
      if (const auto time = id.time) {
        earliest_ = std::min(earliest_, *time);
        latest = std::max(latest, *time);
        if (latest - *time > report_.max_lag) {
          report_.max_lag = latest - *time;
          max_lag_place_ = place;
        }
      }
      if (id.node) count_node(*id.node);
      if (++report_.count % progress_step == 0) audit_.options_.progress(report_.count);
    } while (reader.next(item));
    latest_ = std::max(latest_, latest);
    if (below(highest_, highest)) highest_ = highest;
  }

  void finish() override {
    find_repeats();
    report_.highest = text_of(highest_);
    if (earliest_ <= latest_) {
      report_.earliest = earliest_;
      report_.latest = latest_;
    }
    if (max_lag_place_ != 0) report_.max_lag_line = audit_.line_at(max_lag_place_);
    for (std::uint32_t node = 0; node < per_node_.size(); ++node) {
      if (per_node_[node] > 0) report_.nodes.push_back({node, per_node_[node]});
    }
    for (const auto& [node, count] : per_high_node_) report_.nodes.push_back({node, count});
  }

 private:
  [[gnu::noinline]] bool decode_slowly(std::string_view text, DecodedId& id) {
    const auto decoded = audit_.decode_any(text);
    if (decoded) id = *decoded;
    return decoded.has_value();
  }

  [[nodiscard]] std::string text_of(const Key& key) const {
    IdWords words{};
    std::copy(key.begin(), key.end(), words.begin());
    return audit_.text_of(words);
  }

  /// A layout may have 16 million nodes, and a count for each could outgrow the memory limit.
  void count_node(std::uint32_t node) {
    if (node < AuditReport::most_nodes) {
      if (node >= per_node_.size()) per_node_.resize(std::size_t{node} + 1);
      ++per_node_[node];
    } else if (per_high_node_.size() < AuditReport::most_nodes || per_high_node_.contains(node)) {
      ++per_high_node_[node];
    } else {
      ++report_.on_other_nodes;
    }
  }

  void find_repeats() {
    RepeatFinder<Key> finder(AuditReport::most_listed);
    std::uint64_t stretches = 0;
    std::uint64_t compared = 0;
    sorter_.finish([&](const Stretch<Key>& stretch) {
      if (stretches == 0) report_.lowest = text_of(stretch.first);
      finder.add(stretch);
      compared += std::uint64_t{stretch.more} + 1;
      if (++stretches % progress_step == 0) audit_.options_.progress(compared);
    });
    if (compared != report_.count) {
      Error(ErrorCode::system, "the IDs did not come back from the temporary file as written")
          .raise();
    }
    report_.spilled_bytes = sorter_.spilled();
    report_.duplicates = finder.duplicates();
    report_.repeated = finder.repeated();
    for (const auto& [key, occurrences, places] : finder.listed()) {
      DecodedId id;
      decode_slowly(text_of(key), id);
      report_.repeats.push_back({text_of(key), occurrences, id.time, id.node, {}});
      for (const std::uint64_t place : places) {
        report_.repeats.back().lines.push_back(audit_.line_at(place));
      }
    }
  }

  Audit& audit_;
  AuditReport& report_;
  const Format& format_;
  Layout layout_;
  IdSorter<Key> sorter_;
  Key highest_{};
  WallTime earliest_ = WallTime::max();
  WallTime latest_ = WallTime::min();
  std::uint64_t max_lag_place_ = 0;
  std::vector<std::uint64_t> per_node_;
  std::map<std::uint32_t, std::uint64_t> per_high_node_;
};

Audit::Audit(AuditOptions options) : options_(std::move(options)) {}

Audit::~Audit() = default;

bool Audit::choose_format(std::string_view text) {
  const auto found = read_id(text, options_.numbers.value_or(NumberText::decimal));
  if (!found) return false;
  const Format& format = *found->format;
  if (format.uses_layout && !options_.layout) options_.layout = options_.find_layout();
  if (!decode_any(text)) return false;
  first_ = *found;
  report_.kind = format.name;
  if (format.bytes <= 8) {
    tally_ = std::make_unique<TallyOf<AuditKey<8>>>(*this);
  } else if (format.bytes <= 16) {
    tally_ = std::make_unique<TallyOf<AuditKey<16>>>(*this);
  } else {
    tally_ = std::make_unique<TallyOf<IdWords>>(*this);
  }
  return true;
}

Result<DecodedId> Audit::decode_any(std::string_view text) {
  const auto unlike = [](std::string_view is, std::string_view was, std::string_view fix) {
    return Error(ErrorCode::invalid_id,
                 fmt::format("it {}, but the first ID {}; {}", is, was, fix));
  };
  const auto prefix_of = [](const FoundId& id) {
    return id.prefix.empty() ? "no prefix" : "the prefix " + in_quotes(id.prefix);
  };
  const FoundId found = TRY(read_id(text, options_.numbers.value_or(NumberText::decimal)));
  if (first_.format != nullptr && found.format != first_.format) {
    return unlike(fmt::format("is a {}", found.format->name), "was a " + report_.kind,
                  "audit each kind by itself");
  }
  if (first_.format != nullptr && found.prefix != first_.prefix) {
    return unlike("has " + prefix_of(found), "had " + prefix_of(first_),
                  "audit each prefix by itself");
  }
  std::optional<NumberText> numbers = options_.numbers;
  TRY(keep_to_one_text(numbers, found));
  const Layout layout = options_.layout.value_or(Layout());
  DecodedId id;
  if (!found.format->decode_found(found, layout, id))
    return inspect(found, {layout, os::wall_now()}).error.value();
  if (numbers && !options_.numbers) report_.warning = zero_padding_warning(text);
  options_.numbers = numbers;
  saw_negative_ = saw_negative_ || found.spelling == Spelling::negative;
  return id;
}

/// Writes an ID so that it can be searched for in its table, and so that `decode_any` reads it.
std::string Audit::text_of(const IdWords& words) const {
  if (!first_.format->uses_layout) return first_.prefix + first_.format->to_text(words);
  const auto value = Id(words[0]).to_int64();
  const NumberText text = options_.numbers.value_or(NumberText::decimal);
  const bool is_signed = saw_negative_ || bits_of(options_.layout.value()) < 64;
  if (value < 0 && text == NumberText::decimal && is_signed) return std::to_string(value);
  return first_.prefix + number_as(words[0], text);
}

bool Audit::is_usual() const {
  return first_.prefix.empty() &&
         (!first_.format->uses_layout || options_.numbers == NumberText::decimal);
}

void Audit::read(IdReader& reader) {
  files_.push_back({reader.name(), lines_});
  for (IdText item; reader.next(item);) {
    if (tally_ || (item.problem.empty() && choose_format(item.text))) {
      tally_->read(item, reader);
      break;
    }
    refuse(item);
  }
  lines_ += reader.lines_read();
}

AuditReport Audit::finish() {
  if (!tally_) return report_;
  tally_->finish();
  if (first_.format->uses_layout) report_.layout = options_.layout;
  for (const std::string& id : {report_.highest, report_.lowest}) {
    const Inspection found =
        inspect(id, {options_.layout.value_or(Layout()), os::wall_now(), options_.numbers});
    if (found.implausible && report_.warning.empty())
      report_.warning = fmt::format("ID {}: {}", id, found.warning);
  }
  return report_;
}

void Audit::refuse(const IdText& item) {
  if (++report_.invalid > AuditReport::most_listed) return;
  std::string why = item.problem.empty() ? std::string(decode_any(item.text).error().message())
                                         : std::string(item.problem);
  report_.invalid_lines.push_back({{files_.back().name, item.line},
                                   std::string(item.text.substr(0, longest_listed_input)),
                                   std::move(why)});
}

AuditReport::Line Audit::line_at(std::uint64_t place) const {
  const auto after = std::partition_point(files_.begin(), files_.end(), [place](const File& file) {
    return file.lines_before < place;
  });
  const File& file = *std::prev(after);
  return {file.name, place - file.lines_before};
}

}  // namespace oncely
