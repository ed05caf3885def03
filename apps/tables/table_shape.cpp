#include "tables/table_shape.hpp"

#include <oncely/id.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "tables/cells.hpp"
#include "text/strings.hpp"

namespace oncely {
namespace {

using Cells = std::vector<std::string_view>;

Cells cells_of(std::string_view row, char separator) {
  Cells cells;
  split_row(row, separator, cells);
  for (std::string_view& cell : cells) cell = bare(cell);
  return cells;
}

std::size_t filled(const Cells& cells) {
  return cells.size() - static_cast<std::size_t>(std::count(cells.begin(), cells.end(), ""));
}

/// A comma is the last choice, since the others are rare within a cell.
char separator_of(std::string_view row) {
  for (const char separator : {'\t', '|', ';'}) {
    const std::size_t count = cells_of(row, separator).size();
    if (count > 1 && count * 2 > cells_of(row, ',').size()) return separator;
  }
  return ',';
}

/// 1,75929E+17 is one number, and no row of two cells.
bool is_rounded(std::string_view text) {
  const auto id = Id::parse(text);
  return !id && id.error().message().starts_with("digits were lost");
}

/// A name without what people vary: the gaps between its words, and the case of ASCII and of the
/// letters of western Europe, Greek and Russian.
std::string folded(std::string_view name) {
  std::string text = lower(name);
  std::erase_if(text, [](char c) { return c == ' ' || c == '_' || c == '-'; });
  for (std::size_t i = 0; i + 1 < text.size(); ++i) {
    const auto lead = static_cast<std::uint8_t>(text[i]);
    const auto next = static_cast<std::uint8_t>(text[i + 1]);
    if (lead >> 5U != 6 || next >> 6U != 2) continue;
    unsigned code = (lead & 0x1FU) << 6U | (next & 0x3FU);
    if ((code >= 0xC0 && code <= 0xDE) || (code >= 0x391 && code <= 0x3A9) ||
        (code >= 0x410 && code <= 0x42F)) {
      code += 0x20;
    }
    text[i] = static_cast<char>(0xC0U | code >> 6U);
    text[++i] = static_cast<char>(0x80U | (code & 0x3FU));
  }
  return text;
}

std::vector<std::size_t> columns_called(const Cells& cells, std::string_view name) {
  const std::string wanted = folded(name);
  std::vector<std::size_t> exact;
  std::vector<std::size_t> alike;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (cells[i] == name) exact.push_back(i);
    if (folded(cells[i]) == wanted) alike.push_back(i);
  }
  return exact.empty() ? alike : exact;
}

}  // namespace

bool is_data(std::string_view row, std::size_t number) {
  if (likeness(sole_cell(row)) != Likeness::words) return true;
  const Cells cells = cells_of(row, separator_of(row));
  return number <= cells.size() && likeness(cells[number - 1]) != Likeness::words;
}

std::optional<TableShape> shape_by_name(std::string_view row, std::string_view name) {
  if (folded(sole_cell(row)) == folded(name)) return TableShape();
  for (const char separator : separator_of(row) + std::string(cell_separators)) {
    const Cells cells = cells_of(row, separator);
    const auto found = columns_called(cells, name);
    if (found.size() == 1) return TableShape{separator, found.front(), cells.size()};
    if (found.empty()) continue;
    Error(ErrorCode::invalid_argument,
          fmt::format("several columns are called {}; choose one by its number: --column {} or "
                      "--column {}",
                      in_quotes(name), found[0] + 1, found[1] + 1))
        .raise();
  }
  return std::nullopt;
}

std::optional<TableShape> shape_by_number(std::string_view row, std::size_t number) {
  const char separator = separator_of(row);
  const std::size_t count = is_rounded(sole_cell(row)) ? 1 : cells_of(row, separator).size();
  if (number > count) return std::nullopt;
  return count == 1 ? TableShape() : TableShape{separator, number - 1, count};
}

bool has_several_columns(std::string_view header, std::string_view row) {
  if (is_rounded(sole_cell(row))) return false;
  const char named = separator_of(header);
  if (filled(cells_of(header, named)) > 1 && cells_of(row, named).size() > 1) return true;
  // With no header to go by, 12,345 is one damaged ID.
  return filled(cells_of(row, separator_of(row))) > 1 && likeness(row) == Likeness::id;
}

std::string list_cells(std::string_view row) {
  constexpr std::size_t most = 50;
  std::vector<std::string> names;
  for (const std::string_view cell : cells_of(row, separator_of(row))) {
    names.push_back(names.size() < most ? in_quotes(cell) : "...");
    if (names.size() > most) break;
  }
  return join(names, ", ");
}

}  // namespace oncely
