#include "tables/line_reader.hpp"

#include <oncely/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "text/strings.hpp"

namespace oncely {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t chunk_size = std::size_t{1} << 16U;
constexpr char32_t replacement = 0xFFFD;

/// The first bytes of files that people mistake for text, and what to do with each.
constexpr std::array<std::pair<std::string_view, std::string_view>, 6> other_formats{{
    {"\x1F\x8B", "compressed with gzip; pipe it through zcat"},
    {"\x28\xB5\x2F\xFD", "compressed with zstd; pipe it through zstdcat"},
    {"PK\x03\x04", "a workbook or a zip archive; save it as CSV, with the IDs as text"},
    {"\xD0\xCF\x11\xE0", "a workbook; save it as CSV, with the IDs as text"},
    {"\xFF\xFE\0\0"sv, "in UTF-32; save it as UTF-8"},
    {"\0\0\xFE\xFF"sv, "in UTF-32; save it as UTF-8"},
}};

void append_utf8(std::string& text, char32_t code) {
  constexpr std::array<unsigned, 4> leads{0x00, 0xC0, 0xE0, 0xF0};
  unsigned more = 0;
  for (const char32_t threshold : {0x80U, 0x800U, 0x10000U}) more += code >= threshold ? 1 : 0;
  text += static_cast<char>(leads[more] | (code >> (6 * more)));
  while (more-- > 0) text += static_cast<char>(0x80U | ((code >> (6 * more)) & 0x3FU));
}

}  // namespace

LineReader::LineReader(ByteSource source, std::string name)
    : source_(std::move(source)), name_(std::move(name)), chunk_(chunk_size, '\0') {}

bool LineReader::read_and_take(std::string_view& line) {
  text_.erase(0, std::exchange(start_, 0));
  if (std::exchange(within_long_line_, false)) skip_rest_of_line();
  std::size_t searched = 0;
  while (text_.find('\n', searched) == std::string::npos) {
    if (ended_ && text_.empty()) return false;
    searched = text_.size();
    within_long_line_ = text_.size() > longest_line;
    if (ended_ || within_long_line_) {
      text_ += '\n';
    } else {
      read_more();
    }
  }
  return take(line);
}

void LineReader::skip_rest_of_line() {
  for (std::size_t skipped = 0; !ended_; text_.clear()) {
    read_more();
    if (const std::size_t end = text_.find('\n'); end != std::string::npos) {
      text_.erase(0, end + 1);
      return;
    }
    skipped += text_.size();
    if (skipped > longest_skip) {
      Error(ErrorCode::invalid_id,
            fmt::format("{}:{}: the line is too long, with no end in {} MiB; give one ID a line",
                        printable(name_), number_, longest_skip >> 20U))
          .raise();
    }
  }
}

void LineReader::read_more() {
  const std::size_t count = source_(chunk_);
  const std::size_t from = text_.size();
  ended_ = count == 0;
  if (encoding_ == Encoding::utf8) {
    text_.append(chunk_, 0, count);
  } else {
    undecoded_.append(chunk_, 0, count);
    if (encoding_ == Encoding::unknown && !choose_encoding()) return;
    if (encoding_ == Encoding::utf8) {
      text_ = std::exchange(undecoded_, {});
    } else {
      decode_utf16();
    }
  }
  unify_line_ends(from);
}

bool LineReader::choose_encoding() {
  const std::string_view start = std::string_view(undecoded_).substr(0, 4);
  // A short first line must not wait for the next.
  const bool short_line = start.ends_with('\n') && start.find_first_of("\0\xFF"sv) > start.size();
  if (start.size() < 4 && !ended_ && !short_line) return false;
  for (const auto& [signature, advice] : other_formats) {
    if (!start.starts_with(signature)) continue;
    Error(ErrorCode::invalid_id, fmt::format("{} is {}", printable(name_), advice)).raise();
  }
  // Without a byte order mark, UTF-16 shows by the zero half of each ASCII character.
  const auto zero_halves = [start](std::size_t half) {
    return start.size() == 4 && start[half] == 0 && start[half + 2] == 0 && start[1 - half] != 0 &&
           start[0] != '\n';
  };
  encoding_ = Encoding::utf8;
  if (start.starts_with("\xFF\xFE") || zero_halves(1)) encoding_ = Encoding::utf16_little;
  if (start.starts_with("\xFE\xFF") || zero_halves(0)) encoding_ = Encoding::utf16_big;
  for (const std::string_view mark : {"\xFF\xFE", "\xFE\xFF", "\xEF\xBB\xBF"}) {
    if (!start.starts_with(mark)) continue;
    undecoded_.erase(0, mark.size());
    break;
  }
  return true;
}

void LineReader::decode_utf16() {
  const std::size_t high = encoding_ == Encoding::utf16_little ? 1 : 0;
  const auto unit_at = [&](std::size_t at) {
    return static_cast<char32_t>(static_cast<std::uint8_t>(undecoded_[at + high]) << 8U |
                                 static_cast<std::uint8_t>(undecoded_[at + 1 - high]));
  };
  std::size_t at = 0;
  for (; at + 2 <= undecoded_.size(); at += 2) {
    char32_t code = unit_at(at);
    if (code >> 10U == 0xD800 >> 10U) {
      const bool whole = at + 4 <= undecoded_.size();
      if (!whole && !ended_) break;
      if (whole && unit_at(at + 2) >> 10U == 0xDC00 >> 10U) {
        at += 2;
        code = 0x10000 + ((code & 0x3FFU) << 10U | (unit_at(at) & 0x3FFU));
      }
    }
    append_utf8(text_, code >> 11U == 0xD800 >> 11U ? replacement : code);
  }
  undecoded_.erase(0, at);
  // Half a character: the last line was cut, and must not pass for a shorter ID.
  if (ended_ && !undecoded_.empty()) append_utf8(text_, replacement);
}

void LineReader::unify_line_ends(std::size_t from) {
  if (!after_return_ && text_.find('\r', from) == std::string::npos) return;
  char* kept = text_.data() + from;
  bool after_return = after_return_;
  for (const char c : std::string_view(text_).substr(from)) {
    if (c != '\n' || !after_return) *kept++ = c == '\r' ? '\n' : c;
    after_return = c == '\r';
  }
  after_return_ = after_return;
  text_.resize(static_cast<std::size_t>(kept - text_.data()));
}

}  // namespace oncely
