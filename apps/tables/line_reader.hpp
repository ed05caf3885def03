#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace oncely {

/// Fills the start of its argument and returns how much of it, which is 0 only at the end.
using ByteSource = std::function<std::size_t(std::span<char>)>;

/// Cuts UTF-8 or UTF-16 into lines of UTF-8, at LF, CRLF or CR. It asks its source for more only
/// when it has no whole line left, so a line from a pipe is seen as soon as it ends.
class LineReader {
 public:
  static constexpr std::size_t longest_line = std::size_t{1} << 20U;
  /// How much of a longer line is searched for its end before the whole input is refused.
  static constexpr std::size_t longest_skip = std::size_t{128} << 20U;

  /// `name` is for messages.
  LineReader(ByteSource source, std::string name);

  /// False at the end. `line` lasts until the next call. A line of over `longest_line` bytes is
  /// returned at once, cut short but still over that length.
  bool next(std::string_view& line) { return take(line) || read_and_take(line); }

  /// Of the last line, counted from 1.
  [[nodiscard]] std::uint64_t number() const { return number_; }
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  enum class Encoding : std::uint8_t { unknown, utf8, utf16_little, utf16_big };

  bool take(std::string_view& line) {
    const std::size_t end = std::string_view(text_).find('\n', start_);
    if (end == std::string_view::npos) return false;
    line = {text_.data() + start_, end - start_};
    start_ += line.size() + 1;
    ++number_;
    return true;
  }

  bool read_and_take(std::string_view& line);
  void skip_rest_of_line();
  void read_more();
  bool choose_encoding();
  void decode_utf16();
  void unify_line_ends(std::size_t from);

  ByteSource source_;
  std::string name_;
  std::string chunk_;
  std::string undecoded_;
  std::string text_;
  std::size_t start_ = 0;  ///< Of the next line in `text_`.
  std::uint64_t number_ = 0;
  Encoding encoding_ = Encoding::unknown;
  bool after_return_ = false;
  bool within_long_line_ = false;
  bool ended_ = false;
};

}  // namespace oncely
