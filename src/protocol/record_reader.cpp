#include "protocol/record_reader.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace oncely {

RecordReader::RecordReader(std::string_view bytes, std::int64_t newest_format)
    : newest_format_(newest_format) {
  constexpr std::size_t longest_record = 8192;
  auto fields = bytes.size() <= longest_record ? JsonFields::parse(bytes) : std::nullopt;
  if (!fields) {
    problem_ = "it is not a small JSON object";
    return;
  }
  fields_ = std::move(*fields);
  format_ = number("format", 1);
  if (format_ > newest_format_) reject("format");
}

std::string RecordReader::text(std::string_view member) {
  auto value = fields_.text(member);
  if (value) return std::move(*value);
  reject(member);
  return {};
}

std::int64_t RecordReader::number(std::string_view member, std::int64_t least, std::int64_t most) {
  const auto value = fields_.number(member);
  if (value && *value >= least && *value <= most) return *value;
  reject(member);
  return least;
}

WallTime RecordReader::time(std::string_view member) {
  return WallTime(std::chrono::milliseconds(number(member, -largest)));
}

void RecordReader::reject(std::string_view member) {
  if (!failed()) problem_ = fmt::format("its \"{}\" is missing or invalid", member);
}

void RecordReader::reject_as_newer() {
  newest_format_ = std::min(newest_format_, format_ - 1);
  reject("format");
}

Error RecordReader::error(std::string_view key, const NamespaceLocation& location,
                          std::string_view remedy) const {
  if (format_ > newest_format_) {
    return {ErrorCode::format_too_new,
            fmt::format("record \"{}\" of {} has format {}, and is too new for this release; "
                        "upgrade Oncely on this host",
                        key, location.describe(), format_)};
  }
  return {ErrorCode::registry_corrupt, fmt::format("record \"{}\" of {} is corrupt: {}\n  {}", key,
                                                   location.describe(), problem_, remedy)};
}

}  // namespace oncely
