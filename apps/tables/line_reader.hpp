#pragma once

#include <oncely/result.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace oncely {

/// Fills the start of its argument and returns the number of bytes, which is 0 only at the end.
using ByteSource = std::function<std::size_t(std::span<char>)>;

/// Fails if a file that starts with these bytes is compressed, or has characters wider than a byte.
Result<void> check_is_plain_text(std::string_view start, const std::string& name);

/// Cuts a file into lines of UTF-8, at LF, CRLF or CR. It asks its source for more only when it has
/// no whole line left, so a line from a pipe is seen as soon as it ends.
class LineReader {
 public:
  static constexpr std::size_t longest_line = std::size_t{1} << 20U;

  LineReader(ByteSource source, std::string name)
      : source_(std::move(source)), name_(std::move(name)) {}

  /// Returns false at the end. `line` lasts until the next call. A line of over `longest_line`
  /// bytes may lose its middle, but stays over that length.
  bool next(std::string_view& line) {
    std::size_t end = std::string_view(text_).find('\n', start_);
    if (end == std::string::npos) end = read_to_line_end();
    if (end == std::string::npos) return false;
    line = {text_.data() + start_, end - start_};
    start_ = end + 1;
    ++number_;
    return true;
  }

  /// The number of the last line, counted from 1.
  [[nodiscard]] std::uint64_t number() const { return number_; }
  [[nodiscard]] const std::string& name() const { return name_; }

  /// Throws Error with the file's name, followed by `why`.
  [[noreturn]] void refuse(std::string_view why, ErrorCode code = ErrorCode::invalid_id) const;

 private:
  std::size_t read_to_line_end();
  std::string_view read_bytes();
  std::string_view read_start();
  std::string_view decode(std::string_view bytes);

  ByteSource source_;
  std::string name_;
  std::string chunk_, undecoded_, decoded_, text_;
  std::shared_ptr<void> converter_;  ///< iconv's state, unless the file is in UTF-8.
  std::size_t start_ = 0;            ///< Where the next line starts in `text_`.
  std::uint64_t number_ = 0;
  bool after_return_ = false;
  bool ended_ = false;
};

}  // namespace oncely
