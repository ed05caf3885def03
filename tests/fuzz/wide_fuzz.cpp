// Compares the vector code with the plain code, and fuzzes masked tokens and key files. The other
// parsers of IDs are in ids_fuzz.cpp.

#include <oncely/mask.hpp>

#include "target.hpp"
#include "wide/text.hpp"

namespace oncely::fuzz {
namespace {

template <typename Read>
void check_readers(std::string_view text, Read plain, Read vector) {
  wide::Bytes16 expected{};
  wide::Bytes16 found{};
  const bool good = plain(&text.front(), expected);
  require(vector(&text.front(), found) == good, "vector and plain code take the same texts");
  require(!good || found == expected, "vector and plain code read the same bytes");
}

void check(std::string_view text) {
  using namespace wide;
  if (vector::available()) {
    if (text.size() == 36) check_readers(text, plain::read_uuid, vector::read_uuid);
    if (text.size() == 26) check_readers(text, plain::read_ulid, vector::read_ulid);
  }
  static const Masker masker =
      Masker::parse("000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f").value();
  if (const auto id = masker.try_unmask(text)) {
    require(masker.mask(*id) == text, "an ID has one token under one key");
  }
  if (const auto keys = Masker::parse(text)) {
    const Id id(text.size());
    require(keys->unmask(keys->mask(id)) == id, "any key that is taken works");
  }
}

const Target target(
    "wide", check,
    {"0195f3a2-7c1e-7b3d-8a4f-0123456789AB", "7ZZZZZZZZZZZZzzzzzzzzzzzzz", "3p4NlVhGYHueWVgnJ1aHvY",
     "Bc8Pym3M1xgOgIpaC8pzXg",
     "# keys\r\n\n 0123456789abcdef0123456789abcdef0123456789ABCDEF0123456789ABCDEF\n"});

}  // namespace
}  // namespace oncely::fuzz
