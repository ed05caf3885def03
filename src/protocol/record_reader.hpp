#pragma once

#include <oncely/error.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "protocol/records.hpp"
#include "text/json.hpp"

namespace oncely {

/// Every release reads this format. Release 0.1.0 ignores members that it does not know, and erases
/// them when it rewrites a record.
inline constexpr std::int64_t first_format = 1;

inline std::int64_t unix_ms(WallTime time) { return time.time_since_epoch().count(); }

/// Reads the members of a stored record, and remembers the first thing that is wrong with it.
class RecordReader {
 public:
  /// This limit lies far beyond any real time, and so far below 2^63 that sums cannot overflow.
  static constexpr std::int64_t largest = std::int64_t{1} << 57;

  explicit RecordReader(std::string_view bytes, std::int64_t newest_format = first_format);

  [[nodiscard]] std::int64_t format() const { return format_; }
  [[nodiscard]] bool has(std::string_view member) const { return fields_.has(member); }
  std::string text(std::string_view member);
  std::int64_t number(std::string_view member, std::int64_t least = 0, std::int64_t most = largest);
  WallTime time(std::string_view member);
  /// Reads a member that must be 0 or 1. A missing member counts as 0.
  bool flag(std::string_view member) { return has(member) && number(member, 0, 1) == 1; }
  void reject(std::string_view member);
  /// A higher format bars older releases for a reason that the record also states. If this release
  /// finds no reason that it knows, it calls this, and the record counts as a later release's.
  void reject_as_newer();

  [[nodiscard]] bool failed() const { return !problem_.empty(); }
  /// `remedy` says how to mend a corrupt record.
  [[nodiscard]] Error error(std::string_view key, const NamespaceLocation& location,
                            std::string_view remedy) const;

 private:
  JsonFields fields_;
  std::int64_t newest_format_;
  std::int64_t format_ = 0;
  std::string problem_;
};

}  // namespace oncely
