#pragma once

// What an operator does to ticket counters.

#include <oncely/admin.hpp>

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "protocol/counter.hpp"
#include "registry/registry.hpp"

namespace oncely {

struct InitialisedCounter {
  Counter counter;
  bool created = false;
};

/// Creates the counter, or finds that it exists as asked. It never changes one.
Result<InitialisedCounter> init_counter(Registry& registry, std::string_view name,
                                        const CounterSettings& request,
                                        std::chrono::milliseconds timeout,
                                        const EventHandler& on_event = {});

/// Makes every later ticket greater than `to`, and thaws the counter. It never lowers one.
Result<Counter> raise_counter(Registry& registry, std::string_view name, std::uint64_t to,
                              std::chrono::milliseconds timeout);

/// Gives the counter a ceiling that rises by `max_rate` tickets a second, or none if that is 0.
Result<Counter> set_max_rate(Registry& registry, std::string_view name, std::uint64_t max_rate,
                             std::chrono::milliseconds timeout);

/// Whether a wrong clock has taken the counter further than any jump after a loss does.
bool far_above_ceiling(const Counter& counter, WallTime now);

/// The ticket that the next block would begin with, unless none is left.
std::optional<std::uint64_t> next_ticket(const Counter& counter);

std::string to_json(std::string_view name, const Counter& counter);

}  // namespace oncely
