#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tables/line_reader.hpp"
#include "tables/table_shape.hpp"

namespace oncely {

/// What stands where an ID should. Its views last until the reader's next call.
struct IdText {
  std::string_view text;
  std::uint64_t line = 0;
  std::string_view problem;  ///< If set, why the row is refused whatever `text` is.
};

struct ReaderOptions {
  std::optional<std::string> column;  ///< A name, or a number from 1.
  /// Someone types the lines and waits for each answer, so none is held back as a header.
  bool typed = false;
  /// Is told of each header and title that is passed over.
  std::function<void(std::string_view)> note = [](std::string_view) {};
};

/// Finds the IDs in a list, a CSV or TSV file, a table from psql or mysql, or JSON lines. Every
/// line is returned or noted, unless it is blank or part of a table's frame.
class IdReader {
 public:
  IdReader(ByteSource source, std::string name, ReaderOptions options);

  /// False at the end. Throws InputError if it cannot tell which column is meant.
  bool next(IdText& found) {
    std::string_view line;
    while (settled_ && held_.empty() && lines_.next(line)) {
      found = {line, lines_.number(), {}};
      if (is_bare_id(line) || read_row(found)) return returned_any_ = true;
    }
    return next_held(found);
  }

  [[nodiscard]] const std::string& name() const { return lines_.name(); }
  [[nodiscard]] std::uint64_t lines_read() const { return lines_.number(); }

 private:
  struct Row {
    std::string text;
    std::uint64_t line = 0;
  };

  /// A short cut for the lines of a plain list, which `read_row` would leave as they are.
  [[nodiscard]] bool is_bare_id(std::string_view line) const {
    const auto digit = [](char c) { return c >= '0' && c <= '9'; };
    return shape_.separator == 0 && line.size() - 1 < 64 && digit(line.front()) &&
           digit(line.back());
  }

  bool next_held(IdText& found);
  void read_top();
  bool settle_on_header(std::string_view line);
  void settle_on_data(std::string_view line);
  void pass_over_titles();
  [[noreturn]] void refuse_column() const;

  bool read_row(IdText& row);
  bool read_cell(IdText& row);
  bool join_quoted_lines(IdText& row);
  void read_json(IdText& row);

  LineReader lines_;
  ReaderOptions options_;
  std::optional<std::size_t> column_number_;
  bool settled_ = false;  ///< The titles and the header are behind.
  bool framed_ = false;   ///< A rule stands above the data.
  bool wrapped_ = false;  ///< psql continues a cell of the last row in this one.
  bool returned_any_ = false;
  bool header_repeated_ = false;
  TableShape shape_;
  std::string header_;
  std::uint64_t header_line_ = 0;
  std::deque<Row> held_;  ///< Read while settling, and neither returned nor noted yet.
  std::string row_text_;
  std::string problem_;
  std::vector<std::string_view> cells_;
};

}  // namespace oncely
