#pragma once

#include <string_view>

#include "time/times.hpp"
#include "zones/zone.hpp"

namespace oncely {

/// Returns the time that a date and a time of day stand for. Their own offset beats `zone`.
Result<WallTime> time_in(const Zone& zone, const CalendarTime& time);

/// Reads what `parse_time` does, and also `yesterday`, `today` and `tomorrow` in place of a date.
/// The text may end in a zone's name, after a space or in brackets. A time that names no zone and
/// no offset is in `zone`.
Result<WallTime> parse_zoned_time(std::string_view text, const Zone& zone, WallTime now);

}  // namespace oncely
