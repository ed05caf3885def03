#pragma once

// Where in its rows a file keeps the IDs, judged by the first of them.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace oncely {

struct TableShape {
  char separator = 0;  ///< 0 if a row holds nothing but its ID.
  std::size_t column = 0;
  std::size_t columns = 1;
};

/// Whether `row` holds data, and so is neither a title nor a header. Column `number` (from 1)
/// decides for short values.
bool is_data(std::string_view row, std::size_t number = 1);

/// The shape of a table whose header is `row`, if that has a column called `name`. Throws
/// InputError if it has two.
std::optional<TableShape> shape_by_name(std::string_view row, std::string_view name);

/// The shape of a table with this first `row` of data, if that has a column `number` (from 1).
std::optional<TableShape> shape_by_number(std::string_view row, std::size_t number);

/// Whether a table with this `header`, which may be empty, and this first `row` of data has more
/// than one column that is in use.
bool has_several_columns(std::string_view header, std::string_view row);

/// `"id", "name"`, for a message.
std::string list_cells(std::string_view row);

}  // namespace oncely
