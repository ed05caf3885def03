#include "audit/audit_report.hpp"

#include "text/json.hpp"
#include "text/strings.hpp"
#include "time/times.hpp"

namespace oncely {
namespace {

JsonWriter line_json(const AuditReport::Line& line) {
  return JsonWriter().text("file", line.file).number("line", line.number);
}

template <typename Item, typename Write>
std::string array_of(const std::vector<Item>& items, Write write) {
  std::vector<std::string> objects;
  objects.reserve(items.size());
  for (const Item& item : items) objects.push_back(write(item).str());
  return json_array(objects);
}

JsonWriter repeat_json(const AuditReport::Repeat& repeat) {
  JsonWriter json;
  json.text("id", repeat.id).number("occurrences", repeat.occurrences);
  if (repeat.time) json.text("time", format_time(*repeat.time));
  if (repeat.node) json.number("node", *repeat.node);
  return json.raw("places", array_of(repeat.lines, line_json));
}

JsonWriter invalid_json(const AuditReport::Invalid& invalid) {
  return line_json(invalid.line).text("input", invalid.input).text("error", invalid.error);
}

JsonWriter node_json(const AuditReport::Node& node) {
  return JsonWriter().number("node", node.node).number("count", node.count);
}

}  // namespace

std::string describe(const AuditReport::Line& line) {
  return printable(line.file) + ':' + std::to_string(line.number);
}

std::string to_json(const AuditReport& report) {
  JsonWriter json;
  json.number("count", report.count).number("duplicates", report.duplicates);
  json.number("invalid", report.invalid).number("repeated_ids", report.repeated);
  if (report.count > 0) {
    json.text("kind", report.kind);
    if (report.layout) json.text("layout", report.layout->name());
    json.text("lowest", report.lowest).text("highest", report.highest);
  }
  if (report.earliest && report.latest) {
    json.text("earliest", format_time(*report.earliest))
        .text("latest", format_time(*report.latest));
    json.number("span_ms", (*report.latest - *report.earliest).count());
  }
  json.number("out_of_order", report.out_of_order).number("max_lag_ms", report.max_lag.count());
  if (report.max_lag_line) json.raw("max_lag_at", line_json(*report.max_lag_line).str());
  json.raw("nodes", array_of(report.nodes, node_json));
  if (report.on_other_nodes > 0) json.number("on_other_nodes", report.on_other_nodes);
  json.raw("repeats", array_of(report.repeats, repeat_json));
  json.raw("invalid_lines", array_of(report.invalid_lines, invalid_json));
  json.number("spilled_bytes", report.spilled_bytes);
  if (!report.warning.empty()) json.text("warning", report.warning);
  return json.str();
}

}  // namespace oncely
