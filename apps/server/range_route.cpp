#include "server/range_route.hpp"

#include <fmt/core.h>

#include "diagnostics/reporting.hpp"
#include "kinds/sql_condition.hpp"
#include "os/clocks.hpp"
#include "tables/cells.hpp"
#include "text/json.hpp"
#include "text/strings.hpp"
#include "zones/zoned_time.hpp"

namespace oncely::server {
namespace {

const std::vector<std::string_view>& parameter_names() {
  static const auto names = [] {
    std::vector<std::string_view> all{"from",  "to",   "kind", "layout",
                                      "slack", "zone", "sql",  "dialect"};
    for (const Kind& kind : kinds()) {
      if (kind.range != nullptr && kind.parameter) all.push_back(kind.parameter->name);
    }
    return all;
  }();
  return names;
}

/// A + in a time may be an encoded space or the sign of an offset. It is read as a space only
/// directly after the day and directly before a zone's name.
WallTime time_parameter(const Query& query, std::string_view name, const Zone& zone, WallTime now) {
  const auto given = query.get(name);
  if (!given) bad_argument("give from and to, such as from=-1h&to=now").raise();
  std::string text(*given);
  for (std::size_t at = text.find('+'); at != text.npos; at = text.find('+', at + 1)) {
    const std::string before = lower(text.substr(0, at));
    const bool after_day =
        (at == 10 && text[4] == '-') || before.ends_with("day") || before == "tomorrow";
    if (after_day || is_letter(text[at + 1])) text[at] = ' ';
  }
  return parse_zoned_time(text, zone, now).value();
}

}  // namespace

HttpReply answer_range(std::string_view query_text, const Layout& layout) {
  const Query query(query_text, parameter_names());
  const WallTime now = os::wall_now();
  const Zone zone = Zone::parse(query.get("zone").value_or("UTC")).value();
  const Kind& kind = *find_range_kind(query.get("kind").value_or(kinds().front().name)).value();
  const auto named_layout = query.get("layout");
  const RangeRequest request{time_parameter(query, "from", zone, now),
                             time_parameter(query, "to", zone, now),
                             parse_duration(query.get("slack").value_or("0")).value(),
                             named_layout ? Layout::parse(*named_layout).value() : layout,
                             argument_for(kind, query.kind_arguments()).value()};
  // With slack, a window of no length stands for the IDs around one moment.
  if (request.to < request.from || (request.to == request.from && request.slack.count() == 0)) {
    bad_argument(fmt::format("the window's end ({}) must be later than its start ({})",
                             zone.format(request.to), zone.format(request.from)))
        .raise();
  }
  const auto range = kind.range(kind, request);
  // An empty window is the caller's fault, so it must not get the 503 that invites a retry.
  if (!range) bad_argument(std::string(range.error().message())).raise();
  JsonWriter json;
  json.text("first", range->first).text("last", range->last);
  if (query.get("zone")) {
    json.text("from", zone.format(request.from)).text("to", zone.format(request.to));
    json.text("zone", zone.name());
    if (kind.format->uses_layout) json.text("layout", request.layout.name());
  }
  std::string warning(range->warning);
  if (const auto column = query.get("sql")) {
    const auto [condition, advice] = sql_condition(*column, *range, query.get("dialect")).value();
    json.text("sql", condition);
    if (!advice.empty()) warning = advice;
  } else if (query.get("dialect")) {
    bad_argument("dialect needs sql, which names a column").raise();
  }
  if (!warning.empty()) json.text("warning", warning);
  return {200, "application/json", json.str() + '\n'};
}

}  // namespace oncely::server
