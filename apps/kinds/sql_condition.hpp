#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kinds/catalogue.hpp"

namespace oncely {

/// The databases for which a condition can compare text as bytes, and "plain" for one that leaves
/// the comparison to the column.
std::vector<std::string_view> sql_dialect_names();

struct SqlCondition {
  std::string text;
  std::string advice{};  ///< What the user should know about it, if anything.
};

/// Writes a condition that selects the rows whose `column` lies in `range`. With no `dialect`, it
/// is plain unless the IDs have both cases. Fails if the column's name could change what it means.
Result<SqlCondition> sql_condition(std::string_view column, const TextRange& range,
                                   std::optional<std::string_view> dialect);

}  // namespace oncely
