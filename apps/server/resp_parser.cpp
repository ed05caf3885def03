#include "server/resp_parser.hpp"

#include <optional>

namespace oncely::server {
namespace {

constexpr const char* too_long = "a command may have at most 4,096 bytes";
constexpr const char* too_many = "a command may have at most 16 words";

/// Removes "<mark>123\r\n" from `rest` and returns the number. Returns nothing if the line is
/// incomplete, or if it is malformed, in which case it sets `error`.
std::optional<std::size_t> take_length(std::string_view& rest, char mark, const char*& error) {
  std::size_t length = 0;
  for (std::size_t i = 0; i < rest.size(); ++i) {
    const char c = rest[i];
    if (i == 0 && c == mark) continue;
    if (i > 0 && c >= '0' && c <= '9') {
      length = length * 10 + static_cast<std::size_t>(c - '0');
      if (length <= limits::resp_frame) continue;
      error = mark == '*' ? too_many : too_long;
    } else if (i > 1 && rest.substr(i).starts_with("\r\n")) {
      rest.remove_prefix(i + 2);
      return length;
    } else if (i <= 1 || rest.substr(i) != "\r") {
      error = "expected an array of bulk strings";
    }
    break;
  }
  return std::nullopt;
}

void parse_array(std::string_view input, RespCommand& command) {
  std::string_view rest = input;
  const auto count = take_length(rest, '*', command.error);
  if (!count) return;
  if (*count > command.words.size()) command.error = too_many;
  while (command.error == nullptr && command.count < *count) {
    const auto length = take_length(rest, '$', command.error);
    if (!length || rest.size() < *length + 2) return;
    if (rest.substr(*length, 2) != "\r\n") command.error = "a bulk string is longer than it says";
    command.words[command.count++] = rest.substr(0, *length);
    rest.remove_prefix(*length + 2);
  }
  if (command.error == nullptr) command.size = input.size() - rest.size();
}

void parse_line(std::string_view input, RespCommand& command) {
  constexpr std::string_view blanks = " \t\r";
  const std::size_t end = input.find('\n');
  if (end == std::string_view::npos) return;
  std::string_view rest = input.substr(0, end);
  for (std::size_t start = 0; (start = rest.find_first_not_of(blanks)) != std::string_view::npos;) {
    if (command.count == command.words.size()) {
      command.error = too_many;
      return;
    }
    rest.remove_prefix(start);
    const std::string_view word = rest.substr(0, rest.find_first_of(blanks));
    command.words[command.count++] = word;
    rest.remove_prefix(word.size());
  }
  command.size = end + 1;
}

}  // namespace

RespCommand parse_resp(std::string_view input) noexcept {
  RespCommand command;
  const std::string_view frame = input.substr(0, limits::resp_frame);
  (frame.starts_with('*') ? parse_array : parse_line)(frame, command);
  if (command.size == 0 && command.error == nullptr && frame.size() == limits::resp_frame) {
    command.error = too_long;
  }
  return command;
}

}  // namespace oncely::server
