#include <oncely/typeid.hpp>
#include <oncely/ulid.hpp>

#include <algorithm>
#include <ostream>

#include "diagnostics/try.hpp"
#include "text/streams.hpp"
#include "wide/text.hpp"

namespace oncely {
namespace {

constexpr Alphabet lower_base32("0123456789abcdefghjkmnpqrstvwxyz");
constexpr const char* prefix_rule =
    "a TypeID's prefix has up to 63 of the letters a to z and _, with a letter at each end";

/// Returns the position of the first character that breaks `prefix_rule`, if there is one.
std::optional<std::size_t> fault_in_prefix(std::string_view prefix) noexcept {
  for (std::size_t at = 0; at < prefix.size(); ++at) {
    const bool letter = prefix[at] >= 'a' && prefix[at] <= 'z';
    const bool inner_gap = prefix[at] == '_' && at > 0 && at + 1 < prefix.size();
    if (at == TypeId::max_prefix_chars || (!letter && !inner_gap)) return at;
  }
  return std::nullopt;
}

}  // namespace

Result<TypeId> TypeId::make(std::string_view prefix, const Uuid& uuid) noexcept {
  if (fault_in_prefix(prefix)) return Error::fixed(ErrorCode::invalid_argument, prefix_rule);
  TypeId id;
  std::ranges::copy(prefix, id.prefix_.begin());
  id.prefix_size_ = static_cast<std::uint8_t>(prefix.size());
  id.uuid_ = uuid;
  return id;
}

Result<TypeId> TypeId::parse(std::string_view text) noexcept {
  const std::size_t gap = text.rfind('_');
  if (gap == 0) return wide::bad_text("a TypeID with no prefix has no _", 0);
  const std::size_t start = gap == std::string_view::npos ? 0 : gap + 1;
  const std::string_view prefix = text.substr(0, start == 0 ? 0 : gap);
  if (const auto at = fault_in_prefix(prefix)) return wide::bad_text(prefix_rule, *at);
  // The suffix is the text of the ULID with the same bits, in lower case.
  const std::string_view suffix = text.substr(start);
  if (const auto bits = Ulid::parse(suffix);
      bits && lower_base32.leading_digits(suffix) == suffix.size()) {
    return make(prefix, Uuid(bits->bytes()));
  }
  constexpr wide::FixedForm form{
      lower_base32, Ulid::max_chars,
      "a TypeID ends in digits and lower-case letters other than i, l, o and u",
      "a TypeID has 26 characters after its prefix",
      "the value is above 128 bits: the part after a TypeID's prefix starts with 0 to 7"};
  const Error fault = form.fault_in(suffix);
  return fault.with_position(start + fault.position().value_or(0));
}

char* TypeId::to_chars(char* out) const noexcept {
  out = std::ranges::copy(prefix(), out).out;
  if (prefix_size_ > 0) *out++ = '_';
  // This bit makes a letter lower case, and every digit has it already.
  return std::transform(out, Ulid(uuid_.bytes()).to_chars(out), out,
                        [](char c) { return static_cast<char>(c | 0x20); });
}

std::string TypeId::to_string() const {
  std::array<char, max_chars> text{};
  return {text.data(), to_chars(text.data())};
}

std::ostream& operator<<(std::ostream& out, const TypeId& id) { return out << id.to_string(); }

std::istream& operator>>(std::istream& in, TypeId& id) { return read_word(in, id); }

Result<TypeId> try_type_id(std::string_view prefix) noexcept {
  return TypeId::make(prefix, TRY(try_uuid7()));
}

Range<TypeId> type_id_range(std::string_view prefix, WallTime from, WallTime to,
                            std::chrono::milliseconds slack) {
  const Range<Uuid> uuids = uuid7_range(from, to, slack);
  return {TypeId::make(prefix, uuids.first()).value(), TypeId::make(prefix, uuids.last()).value()};
}

}  // namespace oncely
