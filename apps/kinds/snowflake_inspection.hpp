#pragma once

#include "kinds/inspection.hpp"

namespace oncely {

/// Whether an ID has its sign bit set in a layout that has none. A plain number that large more
/// likely comes from another layout, so it does not count.
bool has_overflowed(const FoundId& found, const Layout& layout);

/// Clears the bits above the layout's fields.
Id within(const Layout& layout, std::uint64_t value);

void inspect_snowflake(const FoundId& found, const ReadingContext& context, Inspection& result);

}  // namespace oncely
