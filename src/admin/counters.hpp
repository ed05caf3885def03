#pragma once

#include <oncely/admin.hpp>

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "admin/floors.hpp"
#include "protocol/counter.hpp"
#include "registry/registry.hpp"

namespace oncely {

struct InitialisedCounter {
  Counter counter;
  bool created = false;
};

/// Creates the counter, or checks that the existing one is as requested. It never changes one.
Result<InitialisedCounter> init_counter(Registry& registry, std::string_view name,
                                        const CounterSettings& request,
                                        std::chrono::milliseconds timeout,
                                        const EventHandler& on_event = {});

/// Makes every later ticket greater than `to`, and thaws the counter. It never lowers the mark.
Result<Counter> raise_counter(Registry& registry, std::string_view name, std::uint64_t to,
                              std::chrono::milliseconds timeout);

/// Gives the counter a ceiling that rises by `max_rate` tickets a second, or none if that is 0.
Result<Counter> set_max_rate(Registry& registry, std::string_view name, std::uint64_t max_rate,
                             std::chrono::milliseconds timeout);

/// Records that the counter's mark is safe in spite of the last loss in `seen`. Call it only after
/// the counter's own write, or generators could take blocks from the old mark.
Result<void> note_thawed(Registry& registry, std::string_view name, const CheckedRead& seen,
                         std::chrono::milliseconds timeout);

/// Returns whether the mark is further above the ceiling than any jump after a loss would put it.
/// Only a wrong clock can cause that.
bool far_above_ceiling(const Counter& counter, WallTime now);

/// Returns the first ticket of the next block, or nothing if no ticket is left.
std::optional<std::uint64_t> next_ticket(const Counter& counter);

std::string to_json(std::string_view name, const Counter& counter);

}  // namespace oncely
