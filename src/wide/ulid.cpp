#include <oncely/ulid.hpp>

#include <ostream>

#include "text/streams.hpp"
#include "wide/text.hpp"

namespace oncely {

using namespace wide;

bool Ulid::read(std::string_view text) noexcept {
  if (text.size() != max_chars) return false;
  return vector::available() ? vector::read_ulid(&text.front(), bytes_)
                             : plain::read_ulid(&text.front(), bytes_);
}

Error Ulid::fault_in(std::string_view text) noexcept {
  constexpr FixedForm form{
      base32, max_chars, "a ULID holds only digits and the letters other than I, L, O and U",
      "a ULID has 26 characters", "the value is above 128 bits: a ULID starts with 0 to 7"};
  return form.fault_in(text);
}

char* Ulid::to_chars(char* out) const noexcept {
  return vector::available() ? vector::write_ulid(bytes_, out) : plain::write_ulid(bytes_, out);
}

WallTime Ulid::time() const noexcept { return unix_ms_field.time_of(load(bytes_.data()) >> 16U); }

std::ostream& operator<<(std::ostream& out, const Ulid& id) { return out << id.to_string(); }

std::istream& operator>>(std::istream& in, Ulid& id) { return read_word(in, id); }

Range<Ulid> ulid_range(WallTime from, WallTime to, std::chrono::milliseconds slack) noexcept {
  return unix_ms_field.range(from, to, slack, [](std::uint64_t ms, std::uint64_t filler) {
    return Ulid(ulid_bytes(ms, filler, filler));
  });
}

}  // namespace oncely
