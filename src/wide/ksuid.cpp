#include <oncely/ksuid.hpp>

#include <ostream>

#include "text/streams.hpp"
#include "wide/text.hpp"

namespace oncely {

using namespace wide;

bool Ksuid::read(std::string_view text) noexcept {
  return text.size() == max_chars && read_base62(&text.front(), bytes_);
}

Error Ksuid::fault_in(std::string_view text) noexcept {
  constexpr FixedForm form{
      base62, max_chars, "a KSUID holds only digits and the letters A to Z and a to z",
      "a KSUID has 27 characters",
      "the value is above 160 bits: the last KSUID is aWgEPTl1tmebfsQzFP4bxwgy80V"};
  return form.fault_in(text);
}

char* Ksuid::to_chars(char* out) const noexcept { return write_base62(bytes_, out); }

WallTime Ksuid::time() const noexcept {
  return ksuid_field.time_of(load<std::uint32_t>(bytes_.data()));
}

std::ostream& operator<<(std::ostream& out, const Ksuid& id) { return out << id.to_string(); }

std::istream& operator>>(std::istream& in, Ksuid& id) { return read_word(in, id); }

Range<Ksuid> ksuid_range(WallTime from, WallTime to, std::chrono::milliseconds slack) noexcept {
  return ksuid_field.range(from, to, slack, [](std::uint64_t second, std::uint64_t filler) {
    return Ksuid(ksuid_bytes(second, filler, filler));
  });
}

}  // namespace oncely
