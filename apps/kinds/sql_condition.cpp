#include "kinds/sql_condition.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "diagnostics/reporting.hpp"
#include "text/word_list.hpp"

namespace oncely {
namespace {

/// What stands after the column and around each bound, so that text is compared as bytes.
struct Dialect {
  std::string_view name;
  std::string_view after_column{};
  std::string_view before_bound{};
  std::string_view after_bound{};
};

constexpr auto dialects = std::to_array<Dialect>({{"postgresql", R"( COLLATE "C")"},
                                                  {"mysql", "", "CAST(", " AS BINARY)"},
                                                  {"sqlite", " COLLATE BINARY"},
                                                  {"plain"}});

/// Accepts a name such as id or orders.id, whose parts may stand in double quotes or backticks. Any
/// other text could change what the query means.
bool is_column(std::string_view column) {
  const auto is_name = [](std::string_view name) {
    if (name.size() > 2 && (name.front() == '"' || name.front() == '`')) {
      return name.find(name.front(), 1) == name.size() - 1 && printable(name) == name &&
             name.find('\\') == std::string_view::npos;
    }
    return !name.empty() && (name.front() < '0' || name.front() > '9') &&
           lower(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") ==
               std::string::npos;
  };
  return std::ranges::all_of(split(column, '.'), is_name);
}

}  // namespace

std::vector<std::string_view> sql_dialect_names() {
  std::vector<std::string_view> names(dialects.size());
  std::ranges::transform(dialects, names.begin(), &Dialect::name);
  return names;
}

Result<SqlCondition> sql_condition(std::string_view column, const TextRange& range,
                                   std::optional<std::string_view> dialect) {
  if (!is_column(column)) {
    return bad_argument(
        fmt::format("{} is no column; give a name such as id or orders.id, in double quotes if it "
                    "has other characters",
                    in_quotes(column)));
  }
  const bool both_cases = range.type == SqlType::text_in_both_cases;
  const std::string name = lower(dialect.value_or(both_cases ? "postgresql" : "plain"));
  const auto* chosen = std::ranges::find(dialects, name, &Dialect::name);
  if (chosen == dialects.end()) {
    return bad_argument(fmt::format("{} is no dialect of SQL; use {}", in_quotes(name),
                                    word_list(sql_dialect_names(), "or")));
  }
  // A column of numbers or UUIDs has no collation.
  const Dialect& used = both_cases || range.type == SqlType::text ? *chosen : dialects.back();
  const auto bound = [&](const std::string& id) {
    return fmt::format("{0}{1}{2}{1}{3}", used.before_bound,
                       range.type == SqlType::number ? "" : "'", id, used.after_bound);
  };
  SqlCondition condition{fmt::format("{}{} BETWEEN {} AND {}", column, used.after_column,
                                     bound(range.first), bound(range.last))};
  if (both_cases && &used == &dialects.back()) {
    condition.advice = "these IDs sort only as bytes, so the column needs a binary collation";
  } else if (both_cases && !dialect) {
    condition.advice =
        R"(these IDs sort only as bytes, which COLLATE "C" asks of PostgreSQL; for another )"
        "database, choose the dialect mysql, sqlite or plain";
  }
  return condition;
}

}  // namespace oncely
