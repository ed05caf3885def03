#include "tables/id_reader.hpp"

#include <oncely/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "tables/cells.hpp"
#include "text/json.hpp"
#include "text/strings.hpp"

namespace oncely {
namespace {

constexpr std::size_t most_titles = 10;
constexpr std::size_t longest_title = 1000;
constexpr std::uint64_t most_lines_in_a_row = 1000;

bool is_json(std::string_view line) {
  line = bare(line);
  return line.starts_with('{') && trim(line.substr(1)).starts_with('"');
}

bool is_blank(std::string_view line) { return bare(line).empty() || is_fence(trim(line)); }

/// How many bars with no space before them follow `cell`, which is a part of `row`.
std::size_t bare_bars_after(std::string_view row, std::string_view cell) {
  std::size_t count = 0;
  for (std::size_t i = 1; i < row.size(); ++i) {
    count += row[i] == '|' && row[i - 1] != ' ' && &row[i] > cell.data() + cell.size() ? 1U : 0U;
  }
  return count;
}

bool is_empty_row(std::string_view line) {
  return bare(line).find_first_not_of(",;\t\" ") == std::string_view::npos;
}

}  // namespace

IdReader::IdReader(ByteSource source, std::string name, ReaderOptions options)
    : lines_(std::move(source), std::move(name)), options_(std::move(options)) {
  if (options_.column) {
    options_.column = std::string(trim(*options_.column));
    if (options_.column->empty()) {
      Error(ErrorCode::invalid_argument, "--column needs a name, or a number from 1").raise();
    }
    column_number_ = parse_number(*options_.column, 1, LineReader::longest_line);
  }
  settled_ = options_.typed && !options_.column;
}

bool IdReader::next_held(IdText& found) {
  if (settled_ && held_.empty()) {
    // A failed export leaves an empty file, which must not pass for a clean one unremarked.
    if (!std::exchange(returned_any_, true)) {
      options_.note("warning: " + printable(name()) + " holds no IDs");
    }
    return false;
  }
  if (!settled_) read_top();
  while (!held_.empty()) {
    row_text_ = std::move(held_.front().text);
    found = {row_text_, held_.front().line, {}};
    held_.pop_front();
    if (read_row(found)) return returned_any_ = true;
  }
  return next(found);
}

// Words are a title or a header only if data follows them, so they are held until it does.
void IdReader::read_top() {
  settled_ = true;
  const bool by_name = options_.column && !column_number_;
  for (std::string_view line; held_.size() <= most_titles && lines_.next(line);) {
    if (line.size() <= LineReader::longest_line) {
      if (is_blank(line) || (!held_.empty() && is_empty_row(line))) continue;
      if (is_rule(line) && (!held_.empty() || line.starts_with('+'))) {
        framed_ = true;
        continue;
      }
      if (is_row_count(line) && framed_) return pass_over_titles();
      if (options_.column && settle_on_header(line)) return;
    }
    if (line.size() > LineReader::longest_line || is_json(line) ||
        (!by_name && is_data(line, column_number_.value_or(1)))) {
      return settle_on_data(line);
    }
    held_.push_back({std::string(line), lines_.number()});
  }
  if (options_.column && !held_.empty()) refuse_column();
}

bool IdReader::settle_on_header(std::string_view line) {
  if (is_json(line) || (column_number_ && is_data(line, *column_number_))) return false;
  const auto shape = shape_by_name(line, *options_.column);
  if (!shape) return false;
  shape_ = *shape;
  held_.push_back({std::string(line), lines_.number()});
  pass_over_titles();
  return true;
}

void IdReader::settle_on_data(std::string_view line) {
  const std::string header = held_.empty() ? "" : held_.back().text;
  const Row first{std::string(line), lines_.number()};
  if (line.size() <= LineReader::longest_line && !is_json(line)) {
    if (column_number_) {
      const auto shape = shape_by_number(line, *column_number_);
      if (!shape) {
        held_.push_back(first);
        refuse_column();
      }
      shape_ = *shape;
    } else if (has_several_columns(header, line)) {
      Error(ErrorCode::invalid_argument,
            header.empty()
                ? fmt::format("{} has several columns and no header: {}\n  choose the one with "
                              "the IDs by its number, such as --column 1",
                              printable(name()), list_cells(line))
                : fmt::format("{} has several columns: {}\n  choose the one with the IDs by "
                              "--column NAME",
                              printable(name()), list_cells(header)))
          .raise();
    }
  }
  pass_over_titles();
  held_.push_back(first);
}

void IdReader::pass_over_titles() {
  std::deque<Row> kept;
  for (Row& row : held_) {
    const bool header = &row == &held_.back();
    // Neither what may be an ID nor a run of junk passes for a title.
    const bool junk = row.text.size() > longest_title && shape_.separator == 0;
    if (junk || (!header && likeness(row.text) == Likeness::id)) {
      kept.push_back(std::move(row));
      continue;
    }
    if (header) {
      header_ = bare(row.text);
      header_line_ = row.line;
    }
    options_.note(fmt::format("{}:{}: passed over the {} {}", printable(name()), row.line,
                              header ? "header" : "title", in_quotes(bare(row.text))));
  }
  held_ = std::move(kept);
}

void IdReader::refuse_column() const {
  const auto data =
      std::find_if(held_.begin(), held_.end(), [](const Row& row) { return is_data(row.text); });
  const bool headed = data != held_.begin();
  Error(ErrorCode::invalid_argument,
        fmt::format("{} has no column {}; {} {}{}", printable(name()), in_quotes(*options_.column),
                    headed ? "its columns are" : "it has no header, and its first row is",
                    list_cells(headed ? std::prev(data)->text : data->text),
                    headed ? "" : "\n  choose the column by its number, such as --column 1"))
      .raise();
}

/// Narrows `row` to its ID. False if it is a row that holds none by design.
bool IdReader::read_row(IdText& row) {
  const std::string_view line = row.text;
  if (line.size() > LineReader::longest_line) {
    row.text = line.substr(0, 100);
    row.problem = "the line is too long, at over 1 MiB; give one ID a line";
    return true;
  }
  const std::string_view text = bare(line);
  const bool table = framed_ || !header_.empty();
  // psql pads a NULL with spaces, while the line under its footer is empty.
  if (framed_ && !wrapped_ && !line.empty() && !is_rule(text) && is_empty_row(text)) {
    row.problem = "the ID's cell is empty";
    return true;
  }
  if (text.empty() || is_fence(trim(line))) return false;
  if (is_rule(text) && (framed_ || (table && row.line == header_line_ + 1))) {
    framed_ = true;
    return false;
  }
  if (table && (is_row_count(text) || is_empty_row(text))) return false;
  if (text == header_) {
    if (!std::exchange(header_repeated_, true)) {
      options_.note(fmt::format("{}:{}: passed over the header again, here and wherever it recurs",
                                printable(name()), row.line));
    }
    return false;
  }
  if (shape_.separator != 0) return read_cell(row);
  if (is_json(text)) {
    read_json(row);
  } else {
    row.text = sole_cell(line);
  }
  return true;
}

bool IdReader::read_cell(IdText& row) {
  if (split_row(row.text, shape_.separator, cells_) == Quoting::open && !join_quoted_lines(row)) {
    return true;
  }
  if (cells_.size() <= shape_.column) {
    problem_ = fmt::format("the row ends before column {}", shape_.column + 1);
    row.problem = problem_;
    return true;
  }
  const std::string_view cell = bare(cells_[shape_.column]);
  if (framed_) {
    const auto wraps = [](std::string_view text) { return text.ends_with('+'); };
    const bool continued = std::exchange(wrapped_, std::ranges::any_of(cells_, wraps));
    if (continued && cell.empty()) return false;
  }
  while (cells_.size() > shape_.columns && bare(cells_.back()).empty()) cells_.pop_back();
  // The first column stays in place whatever follows it. So does one of a framed table, if the
  // extra cells come from bars later in the row that lack the frame's padding.
  const bool extra = cells_.size() > shape_.columns;
  const bool in_place =
      shape_.column == 0 || cells_.size() == shape_.columns ||
      (framed_ && extra && bare_bars_after(row.text, cell) == cells_.size() - shape_.columns);
  if (!in_place || (extra && likeness(cell) != Likeness::id)) {
    // The cells may have shifted, and the 1 of an unquoted 1,75929E+17 would pass for an ID.
    problem_ = fmt::format(
        "the row has {} cells instead of {}, so they may have shifted; if a comma splits a rounded "
        "ID, its digits were lost",
        cells_.size(), shape_.columns);
    row.problem = problem_;
  } else if (cell.empty()) {
    row.problem = "the ID's cell is empty";
  } else {
    row.text = cell;
  }
  return true;
}

/// Reads on to the end of a quoted cell. If it has none, sets the problem and returns false.
bool IdReader::join_quoted_lines(IdText& row) {
  row_text_ = std::string(row.text);
  const std::size_t first_length = row_text_.size();
  Quoting quoting = Quoting::open;
  std::uint64_t last = row.line;
  // Where quotes are plain text, as in COPY's format, two stray ones would swallow whole rows.
  std::vector<std::string_view> alone;
  const auto is_whole_row = [&](std::string_view line) {
    split_row(line, shape_.separator, alone);
    return alone.size() == shape_.columns && alone.size() > shape_.column &&
           likeness(bare(alone[shape_.column])) == Likeness::id;
  };
  int whole_rows =
      cells_.size() > shape_.column && likeness(bare(cells_[shape_.column])) == Likeness::id ? 1
                                                                                             : 0;
  // A held line is not followed by the next one that would be read.
  for (std::string_view line; quoting == Quoting::open && last == lines_.number() &&
                              row_text_.size() <= LineReader::longest_line &&
                              last - row.line < most_lines_in_a_row && lines_.next(line);
       ++last) {
    row_text_.append(1, '\n').append(line.substr(0, LineReader::longest_line + 1));
    whole_rows += is_whole_row(line) ? 1 : 0;
    if (line.find('"') == std::string_view::npos) continue;
    quoting = split_row(row_text_, shape_.separator, cells_);
  }
  row.text = std::string_view(row_text_).substr(0, first_length);
  if (quoting == Quoting::sound && whole_rows <= 1) return true;
  problem_ = "a quote in this row is not closed properly";
  if (last > row.line) problem_ += fmt::format(", which hides the lines up to {}", last);
  row.problem = problem_;
  return false;
}

void IdReader::read_json(IdText& row) {
  const std::string key = options_.column.value_or("id");
  const auto fields = JsonFields::parse(bare(row.text));
  if (auto value = fields ? fields->as_text(key) : std::nullopt) {
    row_text_ = std::move(*value);
    row.text = row_text_;
    return;
  }
  problem_ = fields ? fmt::format(
                          "the object has no member {} that is a string or a whole number; "
                          "name the one with the ID by --column",
                          in_quotes(key))
                    : "the line is not one whole JSON object";
  row.problem = problem_;
}

}  // namespace oncely
