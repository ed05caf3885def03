#pragma once

#include "tables/cells.hpp"
#include "tables/table_top.hpp"

namespace oncely {

/// The text that stands where an ID should. Its views last until the reader's next call.
struct IdText {
  std::string_view text;
  std::uint64_t line = 0;
  std::string_view problem{};  ///< If this is set, the row is invalid whatever `text` is.
  std::string_view time{};     ///< The cell of the time column, if one was asked for.
};

/// Finds the IDs in a list, a CSV or TSV file, a table from psql or mysql, or JSON lines.
///
/// A cell is used only when its row has the table's shape, which is the number of cells in the
/// header, or else in the first row. Any other row is returned with a problem. Where the file
/// cannot be read without guessing, the constructor or `next` throws Error.
class IdReader {
 public:
  /// Reads the top of the file.
  IdReader(ByteSource source, std::string name, ReaderOptions options)
      : lines_(std::move(source), std::move(name)),
        options_(std::move(options)),
        table_(read_top(lines_, options_)) {}

  /// Returns false at the end.
  bool next(IdText& found);

  [[nodiscard]] const std::string& name() const { return lines_.name(); }
  [[nodiscard]] std::uint64_t lines_read() const { return lines_.number(); }
  /// The whole line of the last ID, if that line is a JSON object.
  [[nodiscard]] std::optional<std::string_view> object() const { return object_; }
  /// Whether most rows so far end in zeros, as IDs do after a spreadsheet has rounded them.
  [[nodiscard]] bool seems_rounded() const { return rounded_ >= 3 && rounded_ > rows_ / 2; }

 private:
  bool next_line(IdText& row);
  void note_the_end() const;
  bool read_row(IdText& row);
  std::string_view read_cell(IdText& row);
  void refuse_another_header(const std::vector<std::string_view>& cells, std::uint64_t line);
  void join_quoted_lines(IdText& row);
  void read_json(IdText& row);
  bool is_decoration(const IdText& row);
  void remember_blank(const IdText& row);

  LineReader lines_;
  ReaderOptions options_;
  Table table_;
  RowSplitter splitter_;
  std::uint64_t first_row_ = 0;  ///< The line that gave a table without a header its shape.
  std::uint64_t rows_ = 0;
  std::uint64_t rows_in_footers_ = 0;
  std::uint64_t footer_line_ = 0;
  std::uint64_t rounded_ = 0;
  bool wrapped_ = false;  ///< psql continues a cell of the last row in the next line.
  bool header_repeated_ = false;
  std::optional<std::string_view> object_;
  std::string line_, cells_, message_, time_;  ///< These hold what a returned row points to.
};

}  // namespace oncely
