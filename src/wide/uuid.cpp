#include <oncely/uuid.hpp>

#include <ostream>

#include "text/hex.hpp"
#include "text/streams.hpp"
#include "wide/text.hpp"

namespace oncely {
namespace {

using namespace wide;

constexpr std::string_view urn = "urn:uuid:";

/// How many characters of `text` match the start of `urn`, in either case.
std::size_t urn_match(std::string_view text) noexcept {
  std::size_t count = 0;
  while (count < std::min(text.size(), urn.size()) &&
         (text[count] == urn[count] || (urn[count] != ':' && text[count] == urn[count] - 32))) {
    ++count;
  }
  return count;
}

}  // namespace

bool Uuid::read_other_forms(std::string_view text) noexcept {
  if (text.starts_with('{') && text.ends_with('}')) {
    text = text.substr(1, text.size() - 2);
  } else if (urn_match(text) == urn.size()) {
    text.remove_prefix(urn.size());
  }
  return text.size() == max_chars ? read.load()(&text.front(), bytes_) : read_hex(text, bytes_);
}

Error Uuid::fault_in(std::string_view text) noexcept {
  if (text.empty()) return bad_text("the text is empty", 0);
  const bool braced = text.starts_with('{');
  std::size_t at = braced ? 1 : urn_match(text);
  if (!braced && at >= 3 && at < urn.size())
    return bad_text("a UUID's URN starts with urn:uuid:", at);
  if (!braced && at < 3) at = 0;
  const std::string_view body = text.substr(at);
  const bool dashed = body.size() >= max_chars || body.find('-') != std::string_view::npos;
  const std::string_view shape =
      dashed ? "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx" : "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx";
  for (const char wanted : shape) {
    if (at == text.size()) return bad_text("the text ends early: a UUID has 32 hex digits", at);
    if (wanted == '-' ? text[at] != '-' : text[at] == '-') {
      return bad_text("a UUID's dashes split its digits 8-4-4-4-12", at);
    }
    if (wanted != '-' && base16.value(text[at]) == Alphabet::foreign) {
      return bad_text("a UUID's digits are 0 to 9 and a to f", at);
    }
    ++at;
  }
  if (braced && !text.substr(at).starts_with('}'))
    return bad_text("the UUID's closing brace is missing", at);
  return bad_text("the text goes on after the UUID's 32 hex digits", braced ? at + 1 : at);
}

// The first call chooses the vector or the plain function, and later calls go straight to it.
constinit decltype(Uuid::write) Uuid::write{[](const Bytes& bytes, char* out) noexcept {
  write = vector::available() ? vector::write_uuid : plain::write_uuid;
  return write.load()(bytes, out);
}};

constinit decltype(Uuid::read) Uuid::read{[](const char* text, Bytes& bytes) noexcept {
  read = vector::available() ? vector::read_uuid : plain::read_uuid;
  return read.load()(text, bytes);
}};

char* format_uuids(std::span<const Uuid> ids, char* out, char terminator) noexcept {
  const std::size_t done = vector::available() ? vector::write_uuids(ids, out, terminator) : 0;
  out += done * (Uuid::max_chars + 1);
  for (const Uuid& id : ids.subspan(done)) {
    out = id.to_chars(out);
    *out++ = terminator;
  }
  return out;
}

Filled parse_uuids(std::span<const std::string_view> texts, std::span<Uuid> ids) noexcept {
  if (ids.size() < texts.size()) {
    return {0, Error::fixed(ErrorCode::invalid_argument,
                            "there are more texts than places for UUIDs; give a place for each")};
  }
  for (std::size_t done = 0;; ++done) {
    if (vector::available()) done += vector::read_uuids(texts.subspan(done), ids.data() + done);
    if (done == texts.size()) return {done, std::nullopt};
    const Result<Uuid> id = Uuid::parse(texts[done]);
    if (!id) return {done, id.error()};
    ids[done] = *id;
  }
}

Uuid::Variant Uuid::variant() const noexcept {
  return static_cast<Variant>(std::min(std::countl_one(bytes_[8]), 3));
}

std::optional<int> Uuid::version() const noexcept {
  if (variant() != Variant::rfc) return std::nullopt;
  return bytes_[6] >> 4U;
}

std::optional<WallTime> Uuid::time() const noexcept {
  // Versions 1 and 6 count 100 ns from 1582-10-15, and differ in the order of the count's parts.
  constexpr TimeField gregorian{-12'219'292'800'000, 1, 47};
  const std::uint64_t high = load(bytes_.data());
  const std::uint64_t last12 = high & 0xfffU;
  switch (version().value_or(0)) {
    case 1:
      return gregorian.time_of((last12 << 48U | (high >> 16U & 0xffffU) << 32U | high >> 32U) /
                               10'000);
    case 6: return gregorian.time_of((high >> 16U << 12U | last12) / 10'000);
    case 7: return unix_ms_field.time_of(high >> 16U);
    default: return std::nullopt;
  }
}

std::ostream& operator<<(std::ostream& out, const Uuid& id) { return out << id.to_string(); }

std::istream& operator>>(std::istream& in, Uuid& id) { return read_word(in, id); }

Range<Uuid> uuid7_range(WallTime from, WallTime to, std::chrono::milliseconds slack) noexcept {
  return unix_ms_field.range(from, to, slack, [](std::uint64_t ms, std::uint64_t filler) {
    return Uuid(uuid_bytes(7, ms, filler, filler));
  });
}

}  // namespace oncely
