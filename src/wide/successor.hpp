#pragma once

#include <oncely/ulid.hpp>

#include "wide/bits.hpp"

namespace oncely::wide {

/// The ULID after `last` in the same millisecond. It fails rather than carry into the time.
inline Result<Ulid> successor(const Ulid& last) noexcept {
  const std::uint64_t high = load(last.bytes().data());
  const std::uint64_t low = load(last.bytes().data() + 8);
  if (low != ones) return Ulid(join_halves(high, low + 1));
  if ((high & 0xffffU) != 0xffffU) return Ulid(join_halves(high + 1, 0));
  return Error::fixed(ErrorCode::exhausted,
                      "the monotonic ULID's 80 bits overflowed; try again in the next millisecond");
}

}  // namespace oncely::wide
