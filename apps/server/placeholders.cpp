// Fills in the lists of the page and of the API description, so that neither names a kind.

#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>

#include "kinds/catalogue.hpp"
#include "kinds/sql_condition.hpp"
#include "server/assets.hpp"
#include "text/json.hpp"
#include "text/strings.hpp"

namespace oncely::server {
namespace {

using Names = std::vector<std::string_view>;

std::string html_options(const Names& names) {
  return "<option>" + join(names, "</option><option>") + "</option>";
}

bool has_ranges(const Kind& kind) { return kind.range != nullptr; }
bool any_kind(const Kind& /*kind*/) { return true; }

/// The page shows each of these fields only while its kind is chosen.
std::string html_fields(bool (*wanted)(const Kind&)) {
  std::string html;
  for (const Kind& kind : kinds()) {
    if (!kind.parameter || !wanted(kind)) continue;
    const Kind::Parameter& parameter = *kind.parameter;
    const std::string field =
        parameter.choices.empty()
            ? fmt::format(
                  R"(<input name="{0}" list="{0}-values" size="12" autocomplete="off" autocapitalize="off">)",
                  parameter.name)
            : fmt::format(R"(<select name="{}">{}</select>)", parameter.name,
                          html_options(parameter.choices));
    html += fmt::format(R"(<label class="parameter" data-kind="{}" hidden>{} {}</label>)",
                        kind.name, parameter.name, field);
  }
  return html;
}

std::string query_parameters(bool (*wanted)(const Kind&)) {
  std::vector<std::string> objects;
  for (const Kind& kind : kinds()) {
    if (!kind.parameter || !wanted(kind)) continue;
    JsonWriter json;
    json.text("name", kind.parameter->name).text("in", "query");
    json.text("description", kind.parameter->help).raw("schema", R"({"type": "string"})");
    objects.push_back(json.str());
  }
  return join(objects, ", ");
}

}  // namespace

std::string filled_asset(std::string_view name) {
  Names format_names;
  std::vector<std::string> members;
  for (const Format& format : formats()) {
    format_names.push_back(format.name);
    for (const std::string_view number : format.number_names) {
      members.push_back(fmt::format(R"("{}": {{"type": "integer"}})", number));
    }
    for (const std::string_view word : format.word_names) {
      members.push_back(fmt::format(R"("{}": {{"type": "string"}})", word));
    }
  }
  std::string text = asset(name);
  boost::replace_all(text, "{{kind_options}}", html_options(kind_names()));
  boost::replace_all(text, "{{kind_fields}}", html_fields(any_kind));
  boost::replace_all(text, "{{range_kind_fields}}", html_fields(has_ranges));
  boost::replace_all(text, "{{dialect_options}}", html_options(sql_dialect_names()));
  boost::replace_all(text, "{{range_kind_options}}", html_options(range_kind_names()));
  boost::replace_all(text, "{{layout_options}}", html_options(Layout::presets()));
  // In JSON a placeholder stands in quotes, so that the file is valid before it is filled in too.
  boost::replace_all(text, "{{default_kind}}", kinds().front().name);
  boost::replace_all(text, "{{kinds}}", join(kind_names(), R"(", ")"));
  boost::replace_all(text, "{{range_kinds}}", join(range_kind_names(), R"(", ")"));
  boost::replace_all(text, "{{formats}}", join(format_names, R"(", ")"));
  boost::replace_all(text, R"("{{kind_parameters}}")", query_parameters(any_kind));
  boost::replace_all(text, R"("{{range_kind_parameters}}")", query_parameters(has_ranges));
  boost::replace_all(text, R"("{{format_members}}": {})", join(members, ", "));
  return text;
}

}  // namespace oncely::server
