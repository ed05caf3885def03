#include "tables/line_reader.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "text/strings.hpp"

namespace oncely {
namespace {

using namespace std::string_view_literals;

struct FileType {
  std::string_view start;  ///< A question mark stands for any byte but zero.
  const char* encoding;    ///< The name that iconv knows, or null if the file is refused.
  const char* refusal = "";
};

constexpr auto file_types = std::to_array<FileType>({
    {"\x1F\x8B", nullptr, "is compressed with gzip; pipe it through zcat"},
    {"\x28\xB5\x2F\xFD", nullptr, "is compressed with zstd; pipe it through zstdcat"},
    {"\xFD\x37zXZ", nullptr, "is compressed with xz; pipe it through xzcat"},
    {"BZh?1A", nullptr, "is compressed with bzip2; pipe it through bzcat"},
    {"\x04\x22\x4D\x18", nullptr, "is compressed with lz4; pipe it through lz4cat"},
    {"PK\x03\x04", nullptr, "is a workbook or a zip archive; save it as CSV, with the IDs as text"},
    {"\xD0\xCF\x11\xE0", nullptr, "is a workbook; save it as CSV, with the IDs as text"},
    {"\xFF\xFE\0\0"sv, "UTF-32LE"},
    {"\0\0\xFE\xFF"sv, "UTF-32BE"},
    {"\xFF\xFE", "UTF-16LE"},
    {"\xFE\xFF", "UTF-16BE"},
    {"?\0?\0"sv, "UTF-16LE"},
    {"\0?\0?"sv, "UTF-16BE"},
});

/// Returns null for plain text.
const FileType* type_of(std::string_view start) {
  const auto fits = [](char wanted, char c) { return wanted == '?' ? c != 0 : c == wanted; };
  const auto* type = std::ranges::find_if(file_types, [&](const FileType& one) {
    return std::ranges::equal(one.start, start.substr(0, one.start.size()), fits);
  });
  return type == file_types.end() ? nullptr : type;
}

}  // namespace

Result<void> check_is_plain_text(std::string_view start, const std::string& name) {
  const FileType* type = type_of(start);
  if (type == nullptr) return {};
  if (type->encoding == nullptr)
    return Error(ErrorCode::invalid_id, printable(name) + ' ' + type->refusal);
  return Error(ErrorCode::invalid_id, printable(name) + " is in " + type->encoding +
                                          "; pipe it through iconv -t UTF-8 -f " + type->encoding);
}

void LineReader::refuse(std::string_view why, ErrorCode code) const {
  Error(code, printable(name_).append(" ").append(why)).raise();
}

std::size_t LineReader::read_to_line_end() {
  text_.erase(0, std::exchange(start_, 0));
  for (std::size_t length = 0; length <= 128 * longest_line;) {
    const std::size_t searched = std::min(text_.size(), longest_line + 1);
    text_.resize(searched);
    std::string_view piece = decode(chunk_.empty() ? read_start() : read_bytes());
    length += piece.size();
    if (ended_ && piece.empty()) {
      if (text_.empty()) return std::string::npos;
      text_ += '\n';  // The last line has no end of its own.
      return text_.size() - 1;
    }
    while (!piece.empty()) {
      if (after_return_ && piece.starts_with('\n')) piece.remove_prefix(1);
      const std::size_t end = piece.find('\r');
      after_return_ = end != std::string::npos;
      text_.append(piece.substr(0, end)).append(after_return_ ? 1 : 0, '\n');
      piece.remove_prefix(after_return_ ? end + 1 : piece.size());
    }
    if (const std::size_t end = text_.find('\n', searched); end != std::string::npos) return end;
  }
  refuse("has a line that is too long, with no end in 128 MiB; give one ID a line");
}

std::string_view LineReader::read_bytes() {
  const std::size_t count = ended_ ? 0 : source_(chunk_);
  ended_ = count == 0;
  return {chunk_.data(), count};
}

/// Reads enough to look up the file's type, but never waits beyond a whole line of plain text.
std::string_view LineReader::read_start() {
  chunk_.resize(std::size_t{1} << 16U);
  std::string& start = decoded_;
  while (start.size() < 6 && !ended_ &&
         (start.size() < 2 || start.back() != '\n' || start.find('\0') != std::string::npos)) {
    start += read_bytes();
  }
  if (const FileType* type = type_of(start)) {
    if (type->encoding == nullptr) refuse(type->refusal);
    iconv_t opened = iconv_open("UTF-8", type->encoding);
    if (reinterpret_cast<std::intptr_t>(opened) == -1)
      refuse("cannot be decoded; save it as UTF-8");
    converter_.reset(opened, iconv_close);
  }
  return start;
}

std::string_view LineReader::decode(std::string_view bytes) {
  if (!converter_) return bytes;
  std::size_t left = undecoded_.append(bytes).size();
  std::size_t room = 2 * left;
  decoded_.resize(room);
  char* in = undecoded_.data();
  char* out = decoded_.data();
  iconv(static_cast<iconv_t>(converter_.get()), &in, &left, &out, &room);
  // Half a character at the end means that the last line was cut, and might pass for a shorter ID.
  if (left > 0 && left == undecoded_.size() && (errno == EILSEQ || ended_)) {
    refuse("has a broken or cut-off character; export it again as UTF-8");
  }
  undecoded_.erase(0, undecoded_.size() - left);
  return {decoded_.data(), out};
}

}  // namespace oncely
