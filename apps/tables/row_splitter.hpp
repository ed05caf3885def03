#pragma once

#include <csv.h>

#include <string>
#include <string_view>
#include <vector>

namespace oncely {

struct Dialect {
  char separator = 0;   ///< This is 0 if a row holds nothing but its ID.
  bool quotes = true;   ///< Quotes enclose a cell, as in CSV. Otherwise they are plain text.
  bool border = false;  ///< Every row starts and ends with a bar, as mysql draws them.
};

/// Cuts a row into its cells. libcsv reads every row in which a quote may have a meaning.
class RowSplitter {
 public:
  RowSplitter() { csv_init(&parser_, CSV_STRICT); }
  RowSplitter(const RowSplitter&) = delete;
  RowSplitter& operator=(const RowSplitter&) = delete;
  ~RowSplitter() { csv_free(&parser_); }

  /// The cells last until the next call, and no longer than `row`. Quotes that break the rules of
  /// CSV are taken as plain text.
  const std::vector<std::string_view>& split(std::string_view row, Dialect dialect);

  bool open = false;    ///< The row's last cell has a quote that the next line may close.
  bool broken = false;  ///< Text follows a closing quote.

 private:
  void parse(std::string_view row);

  csv_parser parser_{};
  std::string unquoted_;
  std::vector<std::string_view> cells_;
};

}  // namespace oncely
