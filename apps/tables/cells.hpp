#pragma once

// The text of one row of a table: its cells, its decoration, and what it seems to hold.

#include <cstdint>
#include <string_view>
#include <vector>

namespace oncely {

inline constexpr std::string_view cell_separators = ",;\t|";

/// `text` without the spaces and quotes around it, including those that office programs add.
std::string_view bare(std::string_view text);

/// `bare`, and without the empty cells or the frame on either side.
std::string_view sole_cell(std::string_view row);

enum class Quoting : std::uint8_t {
  sound,
  open,    ///< A quoted cell goes on in the next line.
  broken,  ///< Text follows a closing quote, so the quotes were taken as plain text.
};

/// Replaces `cells` with those of `row`, which keep their quotes. Between bars, as psql and mysql
/// draw them, quotes mean nothing and a frame is no cell.
Quoting split_row(std::string_view row, char separator, std::vector<std::string_view>& cells);

/// `----+----`
bool is_rule(std::string_view row);

/// The backticks above and below text that was pasted from Markdown.
bool is_fence(std::string_view row);

/// `(3 rows)`, `3 rows in set (0.00 sec)` or `Empty set`.
bool is_row_count(std::string_view row);

enum class Likeness : std::uint8_t {
  words,  ///< A name or a title.
  value,  ///< A short or damaged ID, or what a program writes for a missing one.
  id,     ///< It holds something as long as an ID.
};

/// Whether `text` looks like an ID of any kind, even a damaged one. Only `words` can be a header.
Likeness likeness(std::string_view text);

}  // namespace oncely
