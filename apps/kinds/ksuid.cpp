#include <oncely/ksuid.hpp>

#include "kinds/wide_format.hpp"

namespace oncely {
namespace {

void inspect_ksuid(const Ksuid& id, const ReadingContext& /*context*/, Inspection& result) {
  result.set_bits(id.bytes(), {{"time", 32}, {"random", 128}});
}

}  // namespace

Format ksuid_format() {
  Format format = wide_format<Ksuid, inspect_ksuid>("ksuid", "a KSUID", "27");
  const auto range = wide_range<ksuid_range, wide::ksuid_field, SqlType::text_in_both_cases>;
  format.kinds = {wide_kind<Ksuid, fill_ksuid, fill_ksuid_at>("ksuid", range)};
  return format;
}

}  // namespace oncely
