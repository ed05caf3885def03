#include "tables/id_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <regex>

#include "tables/json_lines.hpp"
#include "text/strings.hpp"

namespace oncely {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::size_t most_lines_in_a_row = 1000;

/// Whether `text` can be no rule, footer or blank, which spares most rows the search for those.
bool is_word(std::string_view text) {
  return !text.empty() && is_plain(text.front()) &&
         (is_digit(text.back()) || (is_letter(text.back()) && text.find(' ') == npos));
}

/// Gives the cause, if commas seem to have cut one number of `row` into several cells.
std::string_view split_number(std::string_view row) {
  static const std::regex thousands(R"(\d(,\d{3}){4})");
  static const std::regex rounded(R"(\d,\d{1,20}E\+\d)");
  if (std::regex_search(row.begin(), row.end(), thousands))
    return "; a number seems to have thousands separators, so export it again without them";
  return std::regex_search(row.begin(), row.end(), rounded)
             ? "; digits were lost when a spreadsheet rounded a number, so export it again as text"
             : "";
}

}  // namespace

bool IdReader::next(IdText& found) {
  while (next_line(found)) {
    object_.reset();
    const std::string_view& text = found.text;
    const bool listed = table_.dialect.separator == 0 && text.size() < 64 && is_word(text);
    if ((!listed || text == table_.header.text) && !read_row(found)) continue;
    if (options_.times_in_order && table_.blank_line > 0) {
      found = {"", std::exchange(table_.blank_line, 0),
               "the line is blank, as a row with a NULL time is"};
    }
    ++rows_;
    // A spreadsheet keeps 15 digits of a number, and writes zeros for the rest.
    if (text.size() > 16 && text.ends_with("00") && text.find_first_not_of('0', 15) == npos)
      ++rounded_;
    return true;
  }
  note_the_end();
  return false;
}

void IdReader::note_the_end() const {
  // A failed export leaves an empty file, which must not pass for a clean one unremarked.
  if (rows_ == 0) {
    options_.note(fmt::format("warning: {} holds no {}", printable(name()),
                              options_.times_in_order ? "times" : "IDs"));
  }
  if (options_.times_in_order && table_.blank_line > 0) {
    options_.note(fmt::format(
        "warning: {}:{}: passed over the blank lines at the end; if they are rows with a NULL "
        "time, those rows get no ID",
        printable(name()), table_.blank_line));
  }
}

inline bool IdReader::next_line(IdText& row) {
  row.problem = row.time = {};
  if (table_.held.empty()) {
    const bool found = lines_.next(row.text);
    row.line = lines_.number();
    return found;
  }
  row.text = line_ = std::move(table_.held.front().text);
  row.line = table_.held.front().number;
  table_.held.pop_front();
  return true;
}

/// Narrows `row` to its ID, or sets its problem. Returns false for a line that is no row of data.
bool IdReader::read_row(IdText& row) {
  if (row.text.size() > LineReader::longest_line) {
    row = {row.text.substr(0, 100), row.line,
           "the line is too long, at over 1 MiB; give one ID a line"};
    return true;
  }
  const char separator = table_.dialect.separator;
  if ((separator == 0 || separator == '|') && row.text.find('\xE2') != npos)
    row.text = line_ = in_ascii_lines(row.text);
  if (separator == 0 && (is_json(row.text) || is_json(bare(row.text)))) {
    read_json(row);
    return true;
  }
  const bool continued = wrapped_;
  const std::string_view cell = separator == 0 ? sole_cell(row.text) : read_cell(row);
  const bool like_header = table_.header.number > 0 && trim(row.text).ends_with(table_.header.text);
  if ((!is_word(cell) || like_header) && is_decoration(row)) return false;
  if (!row.problem.empty()) return true;
  if (cell.empty()) {
    row.problem = options_.times_in_order ? "the time's cell is empty" : "the ID's cell is empty";
    // A row with a NULL time under a cell such as "C++" looks just like a wrapped cell.
    return !continued || options_.times_in_order;
  }
  row.text = cell;
  return true;
}

/// Returns the ID's cell if `row` has the table's shape, and otherwise sets the row's problem.
std::string_view IdReader::read_cell(IdText& row) {
  auto& [dialect, column, width, ruled, header, column_name, held, time_column, blank] = table_;
  const bool drawn = ruled && dialect.separator == '|';
  dialect.quotes = dialect.quotes && !drawn;
  const auto& cells = splitter_.split(row.text, dialect);
  if (splitter_.open) join_quoted_lines(row);
  if (!row.problem.empty()) return {};
  if (drawn && cells.size() > width) {
    // A bar between two columns follows padding, or the mark of a wrapped cell. Any other is text.
    static const std::regex text_bar(R"(([^ +.])\|)");
    splitter_.split(cells_ = std::regex_replace(std::string(row.text), text_bar, "$1/"), dialect);
  }
  wrapped_ = drawn && std::ranges::any_of(cells, [](auto text) { return text.ends_with('+'); });
  if (const std::size_t last = std::max(column, time_column); cells.size() <= last) {
    row.problem = message_ = fmt::format("the row ends before column {}", last + 1);
    return {};
  }
  if (options_.time_column) row.time = bare(cells[time_column]);
  const std::string_view cell = bare(cells[column]);
  if (cells.size() == width) {
    if (!cell.empty() && !is_digit(cell.front())) refuse_another_header(cells, row.line);
    return cell;
  }
  const std::string_view cause =
      cell.size() <= 3 && dialect.separator == ',' ? split_number(row.text) : "";
  if (width == 0 && (cause.empty() || options_.format)) {
    width = cells.size();
    first_row_ = row.line;
    return cell;
  }
  // A stray separator makes a row longer. So a shorter row casts doubt on the first one, and on
  // every cell that has been used since.
  if (first_row_ > 0 && column > 0 && cells.size() < width && likeness(cell) != Likeness::words) {
    lines_.refuse(
        fmt::format("has {} cells in line {} but {} in line {}, and no header to tell which is "
                    "right; mend that row, or add a header",
                    width, first_row_, cells.size(), row.line));
  }
  row.problem = message_ =
      fmt::format("the row has {} cells{}, so they may have shifted{}", cells.size(),
                  width > 0 ? fmt::format(" instead of {}", width) : "", cause);
  return {};
}

/// Joined files may order their columns differently. Every later row would then have the table's
/// shape, and give the wrong cell.
void IdReader::refuse_another_header(const std::vector<std::string_view>& cells,
                                     std::uint64_t line) {
  const auto is_name = [this](std::string_view cell) { return bare(cell) == table_.column_name; };
  const std::string_view own = bare(cells[table_.column]);
  if (table_.column_name.empty() || is_name(own) || std::ranges::none_of(cells, is_name)) return;
  if (likeness(own) != Likeness::words) return;
  lines_.refuse(fmt::format(
      "has another header in line {}, with its columns in another order; read each file by itself",
      line));
}

/// Reads on to the end of a quoted cell, and leaves the whole row's cells in the splitter.
void IdReader::join_quoted_lines(IdText& row) {
  cells_ = row.text;
  // Where quotes are plain text, as in COPY's format, two stray ones would swallow whole rows.
  RowSplitter alone;
  std::vector<Likeness> hidden;
  const auto look_for_id = [&](std::string_view line) {
    const auto& cells = alone.split(line, {table_.dialect.separator, false});
    if (cells.size() < std::max(table_.width, table_.column + 1)) return;
    hidden.push_back(likeness(bare(cells[table_.column])));
  };
  look_for_id(row.text);
  IdText last = row;
  while (splitter_.open && last.line - row.line < most_lines_in_a_row &&
         cells_.size() <= LineReader::longest_line && next_line(last)) {
    cells_.append(1, '\n').append(last.text.substr(0, LineReader::longest_line + 1));
    look_for_id(last.text);
    if (last.text.find('"') != npos) splitter_.split(cells_, table_.dialect);
  }
  row.text = cells_;
  // In a table of long IDs, a short number at the start of a line is text, as in an address.
  const auto long_ids = std::ranges::count(hidden, Likeness::id);
  const auto rows = long_ids > 0 ? long_ids : std::ranges::count(hidden, Likeness::value);
  if (!splitter_.open && !splitter_.broken && (rows <= 1 || options_.format)) return;
  row.problem = message_ = fmt::format(
      "a quote in this row may not be closed properly, which hides the lines up to {}; {}",
      last.line,
      options_.format ? "if quotes are plain text here, pass --format copy or --format table"
                      : "--format says whether quotes are plain text");
}

void IdReader::read_json(IdText& row) {
  object_ = row.text;
  if (options_.time_column) {
    const Result<std::string> time = json_time(bare(row.text), *options_.time_column);
    row.time = time_ = time ? *time : "";
  }
  const Result<std::string> value =
      (options_.times_in_order ? json_time : json_member)(bare(row.text), options_.member);
  if (value) {
    row.text = message_ = *value;
  } else {
    row.problem = message_ = value.error().message();
  }
}

bool IdReader::is_decoration(const IdText& row) {
  const std::string_view text = bare(row.text);
  const bool headed = table_.drawn || table_.header.number > 0;
  switch (decoration(row.text)) {
    case Decoration::blank:
      remember_blank(row);
      // psql pads a NULL with spaces, while the line under its footer is empty.
      return !table_.drawn || row.text.empty() || !text.empty();
    case Decoration::empty_cells: remember_blank(row); return headed && !table_.drawn;
    case Decoration::rule:
      if (headed && row.line == table_.header.number + 1) table_.drawn = true;
      return table_.drawn;
    case Decoration::footer:
      footer_line_ = row.line;
      // psql's unaligned output escapes nothing, so a part of a cell can look just like a row.
      if (!table_.drawn && table_.dialect.separator == '|' && text.starts_with('(')) {
        rows_in_footers_ += std::stoull(std::string(text.substr(1)));
        if (rows_ > rows_in_footers_)
          lines_.refuse("has more lines than its footer counts; export it with --csv");
      }
      return headed || text.starts_with("Time");
    case Decoration::none: break;
  }
  const bool again = text == bare(table_.header.text);
  if (again && !std::exchange(header_repeated_, true)) {
    options_.note(fmt::format("{}:{}: passed over the header again, here and wherever it recurs",
                              printable(name()), row.line));
  }
  return again;
}

void IdReader::remember_blank(const IdText& row) {
  const bool under_footer = footer_line_ > 0 && row.line == footer_line_ + 1;
  if (table_.blank_line == 0 && !under_footer && !row.text.starts_with('`'))
    table_.blank_line = row.line;
}

}  // namespace oncely
