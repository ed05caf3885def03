#include <oncely/id.hpp>

#include <charconv>
#include <ostream>

#include "text/decimal.hpp"
#include "text/streams.hpp"

namespace oncely {

Result<Id> Id::parse(std::string_view text) noexcept {
  const auto value = parse_decimal_id(text);
  if (!value) return value.error();
  return Id(*value);
}

char* Id::to_chars(char* out) const noexcept {
  return std::to_chars(out, out + max_chars, value_).ptr;
}

std::string Id::to_string() const { return std::to_string(value_); }

std::ostream& operator<<(std::ostream& out, Id id) { return out << id.to_string(); }

std::istream& operator>>(std::istream& in, Id& id) { return read_word(in, id); }

std::uint64_t partition(Id id, std::uint64_t n) {
  if (n == 0) Error::fixed(ErrorCode::invalid_argument, "partition needs n of at least 1").raise();
  return detail::mix(id.value()) % n;
}

}  // namespace oncely
