#pragma once

#include <oncely/error.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "protocol/records.hpp"
#include "text/json.hpp"

namespace oncely {

/// The newest record format that this release reads, and the one that it writes.
inline constexpr std::int64_t record_format = 1;

/// Takes the members of a stored record, and remembers the first thing wrong with it.
class RecordReader {
 public:
  /// Far beyond any time, and far from overflow.
  static constexpr std::int64_t largest = std::int64_t{1} << 57;

  explicit RecordReader(std::string_view bytes);

  [[nodiscard]] bool has(std::string_view member) const { return fields_.has(member); }
  std::string text(std::string_view member);
  std::int64_t number(std::string_view member, std::int64_t least = 0, std::int64_t most = largest);
  void reject(std::string_view member);

  [[nodiscard]] bool failed() const { return !problem_.empty(); }
  /// `remedy` says how to mend a corrupt record.
  [[nodiscard]] Error error(std::string_view key, const Place& place,
                            std::string_view remedy) const;

 private:
  JsonFields fields_;
  std::int64_t format_ = 0;
  std::string problem_;
};

}  // namespace oncely
