#include <oncely/ulid.hpp>

#include "kinds/wide_format.hpp"

namespace oncely {
namespace {

void inspect_ulid(const Ulid& id, const ReadingContext& /*context*/, Inspection& result) {
  result.set_bits(id.bytes(), {{"time", 48}, {"random", 80}});
}

}  // namespace

Format ulid_format() {
  Format format = wide_format<Ulid, inspect_ulid>("ulid", "a ULID", "26");
  const auto range = wide_range<ulid_range, wide::unix_ms_field, SqlType::text>;
  format.kinds = {wide_kind<Ulid, fill_ulid, fill_ulid_at>("ulid", range),
                  wide_kind<Ulid, fill_monotonic_ulid>("ulid-monotonic", range)};
  return format;
}

}  // namespace oncely
