#include "tables/table_top.hpp"

#include <oncely/id.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <clocale>
#include <cwctype>
#include <regex>
#include <utility>

#include "tables/cells.hpp"
#include "tables/json_lines.hpp"
#include "text/word_list.hpp"

namespace oncely {
namespace {

constexpr std::size_t most_titles = 10;
constexpr std::size_t longest_title = 1000;

/// The values of --format. A separator of 0 means that a row holds nothing but its ID.
constexpr std::pair<std::string_view, Dialect> formats[] = {
    {"list", {}},    {"json", {}},    {"csv", {','}},          {"semicolons", {';'}},
    {"tsv", {'\t'}}, {"bars", {'|'}}, {"copy", {'\t', false}}, {"table", {'|', false}}};

/// Without --format, the separators come in the order of how rare they are within a cell.
std::vector<Dialect> dialects_of(const std::optional<std::string>& format) {
  if (!format) return {{'\t'}, {'|'}, {';'}, {','}};
  for (const auto& [name, dialect] : formats) {
    if (name == lower(*format)) return std::vector(dialect.separator == 0 ? 0U : 1U, dialect);
  }
  Error(ErrorCode::invalid_argument, "--format needs " + word_list(format_names(), "or")).raise();
}

/// Removes from a name what people vary: its letter case, and the gaps between its words.
std::wstring folded(const std::string& name) {
  static locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  locale_t before = uselocale(utf8);
  std::wstring text(name.begin(), name.end());
  text.resize(std::min(text.size(), std::mbstowcs(text.data(), name.c_str(), text.size())));
  for (wchar_t& c : text) c = static_cast<wchar_t>(std::towlower(static_cast<wint_t>(c)));
  uselocale(before);
  std::erase_if(text, [](wchar_t c) { return c == ' ' || c == '_' || c == '-'; });
  return text;
}

class TopReader {
 public:
  TopReader(LineReader& lines, const ReaderOptions& options)
      : lines_(lines),
        options_(options),
        name_(options.column.value_or("")),
        number_(parse_number(name_, 1, LineReader::longest_line).value_or(0)) {}

  Table read() {
    if (options_.typed && !options_.column) return {};
    find_column();
    if (options_.time_column) find_time_column(*options_.time_column);
    return table_;
  }

 private:
  // Words are a title or a header only if data follows them, so they are held until it does.
  void find_column() {
    for (std::string_view raw; table_.held.size() <= most_titles && lines_.next(raw);) {
      Table::Line top{in_ascii_lines(raw.substr(raw.starts_with("\uFEFF") ? 3 : 0)),
                      lines_.number()};
      std::string& line = top.text;
      while (goes_on(line) && lines_.next(raw)) line.append(1, '\n').append(raw);
      refuse_other_forms(line.substr(0, 200));
      const Decoration kind = decoration(line);
      if (kind == Decoration::rule && (!table_.held.empty() || line.starts_with('+'))) {
        table_.drawn = true;
        end_top_at(top.number);
      } else if (kind == Decoration::footer && table_.drawn) {
        return pass_over_titles(0);
      } else if (kind != Decoration::blank &&
                 (kind != Decoration::empty_cells || table_.held.empty())) {
        table_.held.push_back(top);
        if (choose_by_data(line)) return pass_over_titles(1);
        if (options_.column && choose_by_name(line)) {
          end_top_at(top.number);
          return pass_over_titles(0);
        }
      } else if (table_.blank_line == 0 && !line.starts_with('`')) {
        table_.blank_line = top.number;
      }
    }
    if (options_.column && !table_.held.empty()) refuse_column("has no column " + in_quotes(name_));
  }

  /// Records that no row lies at or above this line, which is a rule or the named header.
  void end_top_at(std::uint64_t line) {
    top_end_ = line;
    table_.blank_line = 0;
  }

  void find_time_column(const std::string& name) {
    if (table_.dialect.separator == 0) {
      const auto is_object = [](const Table::Line& line) { return is_json(bare(line.text)); };
      if (std::ranges::any_of(table_.held, is_object)) return;
      if (table_.held.empty() && table_.header.number == 0) return;
      refuse("has only one column; export each ID with the time at which its row was made");
    }
    const auto number = parse_number(name, 1, LineReader::longest_line);
    const bool exact = std::ranges::count(names_, name) > 0;
    std::vector<std::size_t> found;
    for (std::size_t i = 0; i < names_.size(); ++i) {
      if (exact ? names_[i] == name : folded(names_[i]) == folded(name)) found.push_back(i);
    }
    if (found.empty() && number && (names_.empty() || *number <= names_.size()))
      found.push_back(*number - 1);
    if (found.size() != 1) {
      refuse(fmt::format(
          "has {} called {}; {}\n  choose the column with the times, as in --time-column {}",
          found.empty() ? "no column" : "several columns", in_quotes(name),
          names_.empty() ? "it has no header"
                         : "its columns are " + join(listed(table_.header.text), ", "),
          found.empty() && !names_.empty() ? "NAME" : "2"));
    }
    table_.time_column = found.front();
    if (table_.time_column == table_.column) refuse("needs two columns: its IDs and their times");
  }

  /// A line as one dialect cuts it.
  struct Reading {
    Dialect dialect;
    std::vector<std::string> cells;
  };

  /// Cuts `line` in each dialect, and keeps the readings that have `least` cells or more.
  std::vector<Reading> readings(std::string_view line, std::size_t least) {
    std::vector<Reading> found;
    for (Dialect dialect : dialects_) {
      // Data that starts with an unpadded bar is psql's unaligned output, with an empty first cell.
      dialect.border = dialect.separator == '|' && line.starts_with('|') &&
                       trim(line).ends_with('|') &&
                       (line.starts_with("| ") || likeness(line) == Likeness::words);
      Reading reading{dialect, {}};
      for (const auto cell : splitter_.split(line, dialect)) reading.cells.emplace_back(bare(cell));
      if (reading.cells.size() >= least) found.push_back(std::move(reading));
    }
    return found;
  }

  /// Lists the cells that are not empty, by the separator that gives the most.
  std::vector<std::string> listed(std::string_view line) {
    std::vector<std::string> most{std::string(line)};
    for (auto& [dialect, cells] : readings(line, 2)) {
      std::erase(cells, "");
      if (cells.size() > most.size()) most = cells;
    }
    most.resize(std::min<std::size_t>(most.size(), 50));
    std::ranges::transform(most, most.begin(), in_quotes);
    return most;
  }

  bool is_data(std::string_view line, std::size_t number) {
    number = std::max<std::size_t>(number, 1);
    const auto has_value = [number](const Reading& reading) {
      return likeness(reading.cells[number - 1]) != Likeness::words;
    };
    return likeness(sole_cell(line)) != Likeness::words ||
           std::ranges::any_of(readings(line, number), has_value);
  }

  /// Whether `line` ends within a quoted cell of CSV, before it has shown any data.
  bool goes_on(std::string_view line) {
    return options_.column && line.size() < longest_title && !is_data(line, number_) &&
           std::ranges::any_of(
               dialects_,
               [&](Dialect dialect) {
                 const auto& cells = splitter_.split(line, dialect);
                 return splitter_.open && cells.back().find_first_of("\t|") == std::string::npos;
               });
  }

  /// If `line` is the first row of data, chooses the column by it and returns true.
  bool choose_by_data(const std::string& line) {
    if (line.size() > LineReader::longest_line) return true;
    if (is_json(bare(line)) && (number_ == 0 || dialects_.empty())) return true;
    if ((options_.column && number_ == 0) || !is_data(line, number_)) return false;
    const std::string above = table_.held.size() < 2 ? "" : table_.held.end()[-2].text;
    // With no header to go by, 12,345 and 1,75929E+17 are each one damaged ID.
    const auto id = Id::parse(sole_cell(line));
    const bool one_id = id || likeness(line) != Likeness::id || is_about_rounding(id.error());
    if (number_ > 0) {
      choose_by_number(above, line);
    } else if (!readings(line, 2).empty() &&
               (listed(above).size() > 1 || (!one_id && listed(line).size() > 1))) {
      refuse_column("has several columns");
    }
    return true;
  }

  bool choose_by_name(const std::string& header) {
    for (const auto& [dialect, cells] : readings(header, 2)) {
      const bool exact = std::ranges::count(cells, name_) > 0;
      for (std::size_t i = 0; i < cells.size(); ++i) {
        if (exact ? cells[i] != name_ : folded(cells[i]) != folded(name_)) continue;
        if (table_.width > 0 && table_.dialect.separator != dialect.separator) refuse_separator();
        if (table_.width > 0) {
          refuse(fmt::format(
              "has several columns called {}; choose one by its number: --column {} or --column {}",
              in_quotes(name_), table_.column + 1, i + 1));
        }
        table_.dialect = dialect;
        table_.column = i;
        table_.width = cells.size();
      }
    }
    return table_.width > 0 || folded(std::string(sole_cell(header))) == folded(name_);
  }

  void choose_by_number(const std::string& above, const std::string& row) {
    std::vector<Reading> found = readings(row, std::max<std::size_t>(number_, 2));
    if (found.empty() && number_ == 1) return;
    if (found.empty()) refuse_column("has no column " + in_quotes(name_));
    const auto cell = [this](const Reading& reading) { return reading.cells[number_ - 1]; };
    const auto is_long = [&](const Reading& reading) {
      return likeness(cell(reading)) == Likeness::id;
    };
    // Of several separators, only those count that put a lone value or nothing into the column.
    if (found.size() > 1) {
      std::erase_if(found, [&](const Reading& reading) {
        const std::string text = cell(reading);
        return text.find_first_of(",;\t| ") != std::string::npos ||
               (!text.empty() && likeness(text) == Likeness::words);
      });
    }
    // The rarest wins if it alone gives a long ID, as a tab does beside an array such as {1,2,3}.
    if (found.size() != 1 && (std::ranges::count_if(found, is_long) != 1 || !is_long(found[0])))
      refuse_separator();
    table_.dialect = found[0].dialect;
    table_.column = number_ - 1;
    // psql -t pads its cells, but draws no rule.
    table_.drawn = table_.drawn || (table_.dialect.separator == '|' && row.starts_with(' ') &&
                                    row.find(" | ") != std::string::npos);
    // The line above is a header and sets the width, unless it is too short and so a title.
    const std::size_t names = splitter_.split(above, table_.dialect).size();
    table_.width = names >= std::max<std::size_t>(number_, 2) ? names : 0;
  }

  /// Whether a line above the first readable row may be a row too, or a part of one. A ticket is
  /// too short to be told from a word by its looks, so such a line must never pass for a title.
  bool is_broken_row(const std::string& line, const std::string& first_row) {
    if (number_ == 0 || table_.dialect.separator == 0) return false;
    const std::size_t width = splitter_.split(first_row, table_.dialect).size();
    const auto& cells = splitter_.split(line, table_.dialect);
    const auto is_number = [](std::string_view cell) { return Id::parse(bare(cell)).has_value(); };
    return splitter_.open || (cells.size() != width && std::ranges::any_of(cells, is_number));
  }

  /// Notes and drops the held lines, except for the last `rows`, which are data.
  void pass_over_titles(std::size_t rows) {
    std::size_t left = table_.held.size();
    bool data_began = false;
    const auto held = std::exchange(table_.held, {});
    for (const Table::Line& line : held) {
      const bool header = --left == rows;
      // Neither what may be an ID nor a run of junk passes for a title.
      data_began = data_began || left < rows || is_broken_row(line.text, held.back().text) ||
                   (options_.times_in_order && line.number > top_end_);
      if (header && data_began) table_.width = 0;
      if (data_began || (!header && likeness(line.text) == Likeness::id) ||
          (line.text.size() > longest_title && table_.dialect.separator == 0)) {
        table_.held.push_back(line);
        continue;
      }
      if (header) {
        table_.header = {std::string(trim(line.text)), line.number};
        const auto& names = splitter_.split(line.text, table_.dialect);
        if (table_.width > 0) table_.column_name = bare(names.at(table_.column));
        for (const std::string_view name : names) names_.emplace_back(bare(name));
      }
      options_.note(fmt::format("{}:{}: passed over the {} {}", printable(lines_.name()),
                                line.number, header ? "header" : "title",
                                in_quotes(bare(line.text))));
    }
  }

  void refuse_other_forms(const std::string& line) {
    static const std::regex vertical(R"(-\[ RECORD 1 |^\* Record 1|\*{3} 1\. row \*{3})");
    static const std::regex array(R"(^\s*\[\s*($|["{]|\d+\s*(,|\]\s*$)))");
    static const std::regex spaced_rule("^-+( -+)+ *$");
    const auto has = [&line](const std::regex& pattern) { return regex_search(line, pattern); };
    // psql -Ax marks no records, and starts with a name and its value.
    const bool field = line.starts_with(name_ + '|') && number_ == 0 && !name_.empty() &&
                       split(line, '|').size() == 2 &&
                       likeness(split(line, '|')[1]) != Likeness::words;
    if (has(vertical) || field) lines_.refuse("is vertical output; export it without -x or \\G");
    if (has(array)) lines_.refuse("is a JSON array; give one ID or object a line");
    if (trim(line) == "{") lines_.refuse("is JSON spread over lines; give one object a line");
    if (has(spaced_rule)) lines_.refuse("has only spaces between its columns; export it as CSV");
  }

  [[noreturn]] void refuse_separator() {
    refuse("fits more than one separator; name it by --format csv, semicolons, tsv or bars");
  }

  [[noreturn]] void refuse_column(const std::string& why) {
    const auto data =
        std::ranges::find_if(table_.held, [&](auto& line) { return is_data(line.text, number_); });
    const bool headed = data != table_.held.begin();
    refuse(fmt::format("{}; {} {}\n  choose the column with the {}, as in --column {}", why,
                       headed ? "its columns are" : "it has no header, and its first row is",
                       join(listed(data[headed ? -1 : 0].text), ", "),
                       options_.times_in_order ? "times" : "IDs", headed ? "NAME" : "1"));
  }

  [[noreturn]] void refuse(std::string_view why) {
    lines_.refuse(why, ErrorCode::invalid_argument);
  }

  LineReader& lines_;
  const ReaderOptions& options_;
  std::vector<Dialect> dialects_ = dialects_of(options_.format);
  std::string name_;
  std::size_t number_;  ///< The column's number, or 0 if it is chosen by name or not at all.
  RowSplitter splitter_;
  Table table_;
  std::vector<std::string> names_;  ///< The header's cells.
  std::uint64_t top_end_ = 0;
};

}  // namespace

Table read_top(LineReader& lines, const ReaderOptions& options) {
  return TopReader(lines, options).read();
}

std::vector<std::string_view> format_names() {
  std::vector<std::string_view> names;
  for (const auto& [name, dialect] : formats) names.push_back(name);
  return names;
}

}  // namespace oncely
