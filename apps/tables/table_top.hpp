#pragma once

#include <deque>
#include <optional>
#include <string>

#include "tables/line_reader.hpp"
#include "tables/row_splitter.hpp"

namespace oncely {

struct ReaderOptions {
  std::optional<std::string> column;  ///< A name, or a number from 1.
  std::optional<std::string> format;  ///< The value of --format.
  std::string member = "id";          ///< The member of a JSON object that holds the ID.
  /// Someone types the lines and waits for each answer, so none is held back as a header.
  bool typed = false;
  /// Receives a message about each header and title that is passed over.
  std::function<void(std::string_view)> note = [](std::string_view) {};
  /// A second column to read, which holds each ID's time. It is a name, or a number from 1.
  std::optional<std::string> time_column{};
  /// The column holds times and no IDs, and the caller answers them by their position. So no line
  /// that may be a row is passed over, as a blank line or a guessed header otherwise is.
  bool times_in_order = false;
};

/// What the top of a file says about its rows.
struct Table {
  struct Line {
    std::string text;
    std::uint64_t number = 0;
  };

  Dialect dialect;
  std::size_t column = 0;  ///< The cell with the ID, counted from 0.
  std::size_t width = 0;   ///< The cells in a row. Without a header, it is 0 until the first row.
  bool drawn = false;      ///< A rule stands above the data.
  Line header;
  std::string column_name;  ///< The header's cell above the IDs, if the table has several columns.
  std::deque<Line> held;    ///< Lines that were read, and are no title or header.
  std::size_t time_column = 0;   ///< The cell with the time, if one was asked for.
  std::uint64_t blank_line = 0;  ///< The first blank line that may be a row with no value, or 0.
};

/// Reads up to the header or the first row of data. Throws Error if it would have to guess the
/// column or the separator.
Table read_top(LineReader& lines, const ReaderOptions& options);

/// The values that --format takes.
std::vector<std::string_view> format_names();

}  // namespace oncely
