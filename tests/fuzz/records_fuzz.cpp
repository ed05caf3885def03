#include "protocol/counter.hpp"
#include "protocol/history.hpp"
#include "protocol/records.hpp"
#include "target.hpp"
#include "text/json.hpp"

namespace oncely::fuzz {
namespace {

const NamespaceLocation location{"local", "default"};

template <typename Decode>
void check_record(std::string_view bytes, Decode decode) {
  const auto record = decode(bytes);
  if (!record) {
    const ErrorCode code = record.error().code();
    require(code == ErrorCode::registry_corrupt || code == ErrorCode::format_too_new,
            "a record that cannot be read is corrupt or too new");
    return;
  }
  const std::string written = encode(*record);
  const auto again = decode(written);
  require(again && encode(*again) == written, "a record reads back from its own bytes");
  for (const char* member : {"mark", "lease_ms", "not_before_ms", "floor_ms", "ceiling", "max_rate",
                             "limit", "true_mark", "former_reach_ms"}) {
    const auto kept = JsonFields::parse(written).value().number(member);
    require(!kept || kept == JsonFields::parse(bytes).value().number(member),
            "a mark or a limit is never made up");
  }
}

void check_history(std::string_view input) {
  const auto page = decode_history_page(input, "history-1-0", location);
  if (!page) return;
  for (const Tenure& tenure : page->tenures) {
    require(tenure.holder.from < tenure.until && tenure.until <= end_tick(page->layout) &&
                tenure.node <= page->layout.max_node(),
            "a tenure lies inside its layout");
  }
  // Sorting and escaping can make a page longer, and no writer stores one that is too long.
  const std::string written = encode(*page);
  if (written.size() > HistoryPage::most_bytes) return;
  const auto again = decode_history_page(written, "history-1-0", location);
  require(again && again->tenures.size() == page->tenures.size() && encode(*again) == written,
          "a page of the history reads back from its own bytes");
}

void check(std::string_view input) {
  check_history(input);
  check_record(input, [](std::string_view bytes) { return decode_slot(bytes, 1, location); });
  check_record(input, [](std::string_view bytes) { return decode_counter(bytes, "c", location); });
  check_record(input, [](std::string_view bytes) { return decode_floor(bytes, location); });
  if (const auto counter = decode_counter(input, "c", location)) {
    const std::uint64_t ceiling = counter->ceiling_at(WallTime(std::chrono::years(60)));
    require(ceiling <= Counter::largest_ticket && ceiling >= counter->ceiling_at({}),
            "a ceiling rises, and stays within int64");
  }
  check_record(input, [](std::string_view bytes) {
    return any_namespace_in({{{std::string(Namespace::key), std::string(bytes)}}, {}}, location);
  });
}

const std::string space =
    encode(Namespace{.identity = "a1", .layout = {}, .nodes = {0, 1023}, .not_before = {}});
const std::string counter = encode(Counter{.identity = "a1", .mark = 100, .frozen = true});
const std::string capped = encode(Counter{.identity = "a1", .ceiling = Ceiling{1000, 5, {}}});
const std::string floor = encode(Floor{"a1", {"c", "t", "p", "x"}, "l", {}, 1, {}, true, true});
const std::string held = R"({"format":1,"identity":"a1","mark":9,"writes":2,"recovered_ms":3,)"
                         R"("token":"t","host":"h\u00e9","pid":7,"label":"l","from":4,)"
                         R"("clock_ms":8,"offset_ms":-1})";
const std::string reserved =
    R"({"format":1,"identity":"a1","mark":900,"true_mark":90,"writes":2,"reserved_for":"old","reserved_by":"o",)"
    R"("spent":"100-200","unused":"1-5,7-90"})";
const std::string limited = encode(Counter{.identity = "a1", .mark = 5, .limit = 9});
const std::string retired = encode(Namespace{.identity = "a1",
                                             .layout = {},
                                             .nodes = {0, 3},
                                             .not_before = {},
                                             .former_reach = std::chrono::minutes(5),
                                             .moved_to = Link{"etcd://b", "default", "b2"},
                                             .retired = Namespace::open_ended});
const std::string history = R"({"format":1,"layout":"default","tenures":)"
                            R"("1,900,50,1,,60,7,,web-1,,a%2cb;,-800,70,31000,1,,,4,2,,;"})";

const Target target("records", check,
                    {space, counter, capped, floor, held, reserved, limited, retired, history,
                     R"({"format":1,"identity":"a1","mark":5,"writes":1})",
                     R"({"format":2,"more":[{"mark":1.5}]})"});

}  // namespace
}  // namespace oncely::fuzz
