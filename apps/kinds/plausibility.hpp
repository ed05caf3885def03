#pragma once

// Judges by its date whether a text is really an ID of some kind or layout.

#include <oncely/layout.hpp>

#include <optional>

#include "kinds/found_id.hpp"

namespace oncely {

/// No Snowflake is older than Twitter's, and ObjectIds, ULIDs and KSUIDs are hardly older.
inline constexpr WallTime oldest_likely_id = std::chrono::sys_days(std::chrono::year(2010) / 1 / 1);
/// A UUID, or an ID that was backfilled, may be older, but not older than this.
inline constexpr WallTime oldest_plausible_id =
    std::chrono::sys_days(std::chrono::year(1990) / 1 / 1);

/// Whether `time` lies between `oldest` and tomorrow.
bool is_plausible(std::optional<WallTime> time, WallTime now, WallTime oldest);

/// Whether a number that decodes to `time` is too small for an ID of the layout. A ticket, a card
/// number or an ID of a narrower layout decodes to a time in the layout's first days.
bool is_too_small(Id id, WallTime time, const Layout& layout, WallTime now);

/// Reads a number as Unix seconds, milliseconds, microseconds or nanoseconds, if one of them gives
/// a time between 2010 and next year.
std::optional<WallTime> as_unix_time(Id number, WallTime now);

/// Whether a number is probably an ID of the layout. It is not if its date is implausible, if it is
/// too small, if it spells a date, or if it is a Unix time within 30 days of now that is nearer to
/// now than that date.
bool is_likely_id(Id id, const Layout& layout, WallTime now);

/// Whether an ID of any format has a time, and that time speaks for it.
bool is_likely_id(const FoundId& id, const Layout& layout, WallTime now);

}  // namespace oncely
