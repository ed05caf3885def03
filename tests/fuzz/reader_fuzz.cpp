#include <oncely/error.hpp>

#include <algorithm>

#include "tables/id_reader.hpp"
#include "target.hpp"

namespace oncely::fuzz {
namespace {

using namespace std::string_view_literals;

/// Everything that the reader returns, notes or throws, a line each.
std::string transcript(std::string_view bytes, const std::optional<std::string>& column,
                       std::size_t piece) {
  std::string said;
  const auto source = [&bytes, piece](std::span<char> into) {
    const std::size_t count = bytes.copy(into.data(), std::min(piece, into.size()));
    bytes.remove_prefix(count);
    return count;
  };
  const auto note = [&said](std::string_view text) { said.append(text).append("\n"); };
  try {
    IdReader reader(source, "file", {column, std::nullopt, "id", false, note});
    std::uint64_t line = 0;
    for (IdText item; reader.next(item); line = item.line) {
      require(item.line > line && item.line <= reader.lines_read(), "lines come once, in order");
      said.append(std::to_string(item.line)).append(" <").append(item.text).append("> ");
      note(item.problem);
    }
  } catch (const InputError& error) {
    note("refused: " + std::string(error.message()));
  }
  return said;
}

void check(std::string_view bytes) {
  for (const std::optional<std::string>& column :
       {std::optional<std::string>(), std::optional<std::string>("id"),
        std::optional<std::string>("2")}) {
    require(transcript(bytes, column, SIZE_MAX) == transcript(bytes, column, 1),
            "how the bytes arrive makes no difference");
  }
  const auto is_ascii = [](char c) { return c == '\n' || c == '\r' || (c >= ' ' && c <= '~'); };
  if (!std::all_of(bytes.begin(), bytes.end(), is_ascii)) return;
  const std::string list = std::string(bytes) + "\n209715200000004096\n";
  const std::string said = transcript(list, std::nullopt, SIZE_MAX);
  require(said.ends_with("<209715200000004096> \n") || said.find("refused: ") != std::string::npos,
          "nothing above an ID makes it vanish");
  std::string utf16 = "\xFF\xFE";
  for (const char c : list) utf16 += {c, '\0'};
  require(transcript(utf16, std::nullopt, 3) == said, "UTF-16 reads as UTF-8 does");
}

const Target target("reader", check,
                    {"1\r\n\r\n '2' \r3", "\xEF\xBB\xBFTitle\nid\n=\"1\"\nid\n1,5E+17\n",
                     "n,ID\n\"a\"\"\nb\",1\n,\nx,2,3\n\"", "a;id\n1,5;2\n", "a\tid\n\t2\n",
                     " n | id\n---+---\n a+| 1\n b |\n(1 row)\n",
                     "+--+\n| id |\n+--+\n| 1 |\n+--+\n1 row in set\n",
                     "{\"id\":\"1\"}\n{\"id\":2}",
                     "\xFF\xFE"
                     "1\0\r\0\n\0\x3D\xD8\0\xDE"sv,
                     "\0a\0\n\0b"sv, "```\n1\n```\n", "a\t\"1\t{2,3}\nb\t2\tc\n",
                     " n │ id\n───┼───\n a↵│ 1\n", "n|id\n5\"|1\n(1 row)\nTime: 1 ms\n",
                     "1,234,567,890,123\n1,2\n"});

}  // namespace
}  // namespace oncely::fuzz
