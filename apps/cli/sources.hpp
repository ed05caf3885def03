#pragma once

// The sources from which `oncely new` takes the kinds of ID that need a registry.

#include <functional>

#include "cli/command.hpp"
#include "kinds/catalogue.hpp"

namespace oncely::cli {

inline constexpr std::size_t largest_batch = 4096;

/// Gives `sink` up to `want` IDs and returns their number, which may be 0 after a short wait.
/// `want` must not exceed `largest_batch`. Throws Error. The function owns its generators.
using Source = std::function<std::size_t(std::size_t want, const IdSink& sink)>;

Source snowflake_source(Arguments& arguments, NumberText text);
Source ticket_source(const Arguments& arguments);

}  // namespace oncely::cli
