#include "protocol/history.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <tuple>

#include "protocol/record_reader.hpp"
#include "text/json.hpp"
#include "text/strings.hpp"

namespace oncely {
namespace {

using std::chrono::milliseconds;

/// Stands for the token of a holder that did not release its node.
constexpr std::string_view forgotten_token = "forgotten";

/// Appends the fields of the member `tenures`. Each field ends with a comma.
class FieldWriter {
 public:
  /// A number that equals `usual` is left out.
  void number(std::int64_t value, std::int64_t usual = 0) {
    if (value != usual) text_ += std::to_string(value);
    text_ += ',';
  }

  /// Writes how many bytes the text shares with the start of `before`, and then the rest.
  void text(std::string_view value, std::string_view before) {
    const auto shared = std::ranges::mismatch(value, before).in1 - value.begin();
    number(shared, std::ssize(before));
    for (const char c : value.substr(static_cast<std::size_t>(shared))) {
      const auto byte = static_cast<std::uint8_t>(c);
      if (byte >= ' ' && byte <= '~' && std::string_view(",;%\"\\").find(c) == std::string::npos) {
        text_ += c;
      } else {
        text_ += '%' + to_hex({&byte, 1});
      }
    }
    text_ += ',';
  }

  void end_entry() { text_.back() = ';'; }
  [[nodiscard]] const std::string& str() const { return text_; }

 private:
  std::string text_;
};

/// Reads the fields of one entry that a FieldWriter wrote, and remembers whether any was invalid.
class FieldReader {
 public:
  explicit FieldReader(std::string_view entry) : rest_(entry) {}

  std::int64_t number(std::int64_t least, std::int64_t most, std::int64_t usual = 0) {
    const std::string_view field = next();
    std::int64_t value = usual;
    const char* first = field.data();
    const char* last = first + field.size();
    const auto [end, status] = std::from_chars(first, last, value);
    const bool whole = field.empty() || (status == std::errc() && end == last);
    if (whole && value >= least && value <= most) return value;
    valid_ = false;
    return least;
  }

  std::string text(std::string_view before) {
    const std::int64_t shared = number(0, std::ssize(before), std::ssize(before));
    std::string value(before.substr(0, static_cast<std::size_t>(shared)));
    for (std::string_view field = next(); !field.empty() && valid_;) {
      auto byte = static_cast<std::uint8_t>(field.front());
      const std::size_t length = byte == '%' ? 3 : 1;
      if (byte == '%') valid_ = read_hex(field.substr(1, 2), {&byte, 1});
      value += static_cast<char>(byte);
      field.remove_prefix(std::min(length, field.size()));
    }
    return value;
  }

  /// Whether every field was valid, and none is left over.
  [[nodiscard]] bool complete() const { return valid_ && ended_; }

 private:
  std::string_view next() {
    if (ended_) valid_ = false;
    const std::string_view field = rest_.substr(0, rest_.find(','));
    ended_ = field.size() == rest_.size();
    rest_.remove_prefix(std::min(field.size() + 1, rest_.size()));
    return field;
  }

  std::string_view rest_;
  bool valid_ = true;
  bool ended_ = false;
};

std::int64_t count_of(Tick tick) { return static_cast<std::int64_t>(tick.count); }

void write_entry(FieldWriter& fields, const Tenure& tenure, const Tenure& before,
                 const Layout& layout) {
  const Holder& holder = tenure.holder;
  fields.number(tenure.node, before.node);
  fields.number(count_of(holder.from) - count_of(before.holder.from));
  fields.number(count_of(tenure.until) - count_of(holder.from));
  fields.number((start_of(layout, tenure.until) - holder.clock).count());
  fields.number(tenure.released() ? 0 : 1);
  fields.number(tenure.kept_for.count(), before.kept_for.count());
  fields.number(holder.pid, before.holder.pid);
  fields.text(holder.host, before.holder.host);
  fields.text(holder.label, before.holder.label);
  fields.end_entry();
}

Tenure read_entry(FieldReader& fields, const Tenure& before, const Layout& layout) {
  constexpr std::int64_t largest = RecordReader::largest;
  const std::int64_t end = count_of(end_tick(layout));
  const std::int64_t last_from = count_of(before.holder.from);
  Tenure tenure;
  Holder& holder = tenure.holder;
  tenure.node = static_cast<std::uint32_t>(fields.number(0, layout.max_node(), before.node));
  const std::int64_t from = last_from + fields.number(-last_from, end - 1 - last_from);
  holder.from = {static_cast<std::uint64_t>(from)};
  tenure.until = holder.from + static_cast<std::uint64_t>(fields.number(1, end - from));
  holder.clock =
      start_of(layout, tenure.until) - milliseconds(fields.number(-2 * largest, 2 * largest));
  if (fields.number(0, 1) == 1) holder.token = forgotten_token;
  tenure.kept_for = std::chrono::seconds(fields.number(0, UINT32_MAX, before.kept_for.count()));
  holder.pid = fields.number(0, largest, before.holder.pid);
  holder.host = fields.text(before.holder.host);
  holder.label = fields.text(before.holder.label);
  return tenure;
}

}  // namespace

bool Tenure::same_claim(const Tenure& other) const {
  return node == other.node && holder.from == other.holder.from && holder.pid == other.holder.pid &&
         holder.host == other.holder.host;
}

std::optional<Tenure> tenure_in(const Slot& slot, std::uint32_t node, const Namespace& space) {
  if (!slot.holder) return std::nullopt;
  const Layout& layout = space.layout;
  const WallTime last_write = slot.holder->clock;
  Tick until = slot.mark;
  if (!slot.holder->token.empty()) {
    // The holder may have set its mark before the lease was shortened.
    if (until > tick_from(layout, last_write + std::max(space.reach(), space.former_reach))) {
      until = tick_from(layout, last_write + space.reach());
    }
  } else if (until > tick_at(layout, last_write + space.max_drift) + 1) {
    // No release leaves the mark this far ahead, so someone else set it. The holder's own mark is
    // gone, and only the ticks up to its last write are surely its own.
    until = tick_at(layout, last_write) + 1;
  }
  if (until <= slot.holder->from) return std::nullopt;
  return Tenure{node, *slot.holder, until};
}

std::vector<std::string> history_keys(std::uint32_t node) {
  std::vector<std::string> keys(HistoryPage::per_group);
  for (std::size_t page = 0; page < keys.size(); ++page) {
    keys[page] = fmt::format("{}{}-{}", HistoryPage::key_prefix, node % HistoryPage::groups, page);
  }
  return keys;
}

Read all_but_history(bool want_clock) {
  return {{}, want_clock, std::string(HistoryPage::key_prefix)};
}

std::string encode(const HistoryPage& page) {
  // An entry holds only what differs from the one before it, so similar hosts are put together.
  std::vector<const Tenure*> sorted(page.tenures.size());
  std::ranges::transform(page.tenures, sorted.begin(), [](const Tenure& one) { return &one; });
  std::ranges::sort(sorted, {}, [](const Tenure* one) {
    return std::tie(one->holder.host, one->holder.label, one->holder.from, one->node);
  });
  FieldWriter fields;
  const Tenure none;
  const Tenure* before = &none;
  for (const Tenure* tenure : sorted) {
    write_entry(fields, *tenure, *before, page.layout);
    before = tenure;
  }
  JsonWriter json;
  json.number("format", first_format).text("layout", page.layout.spec());
  return json.text("tenures", fields.str()).str();
}

Result<HistoryPage> decode_history_page(std::string_view bytes, std::string_view key,
                                        const NamespaceLocation& location) {
  RecordReader record(bytes);
  HistoryPage page;
  if (const auto layout = Layout::parse(record.text("layout")); layout && layout->mintable()) {
    page.layout = *layout;
  } else {
    record.reject("layout");
  }
  const std::string text = record.text("tenures");
  std::vector<std::string_view> entries = split(text, ';');
  if (!entries.back().empty()) record.reject("tenures");
  entries.pop_back();
  page.tenures.reserve(entries.size() + 1);
  const Tenure none;
  for (const std::string_view entry : entries) {
    if (record.failed()) break;
    FieldReader fields(entry);
    const Tenure& before = page.tenures.empty() ? none : page.tenures.back();
    page.tenures.push_back(read_entry(fields, before, page.layout));
    if (!fields.complete()) record.reject("tenures");
  }
  if (!record.failed()) return page;
  return record.error(key, location,
                      "minting does not need it; delete it, or wait until a claim replaces it");
}

}  // namespace oncely
