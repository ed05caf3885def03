#include "admin/counters.hpp"

#include <fmt/core.h>

#include "mint/opening.hpp"
#include "text/json.hpp"

namespace oncely {
namespace {

using std::chrono::milliseconds;

Counter as_requested(const CounterRequest& request) {
  const auto refuse = [](const char* why) {
    Error::fixed(ErrorCode::invalid_argument, why).raise();
  };
  Counter counter;
  counter.start = request.start.value_or(1);
  counter.stride = request.stride.value_or(1);
  counter.offset = request.offset.value_or(1);
  counter.mark = counter.start - 1;
  if (counter.start < 1 || counter.start > Counter::largest_ticket) {
    refuse("--start must be from 1 to the largest int64");
  }
  if (counter.stride > 1 && !request.offset) {
    refuse("--stride needs --offset: a number from 1 to the stride that no other registry has");
  }
  if (counter.offset < 1 || counter.offset > counter.stride ||
      counter.stride > Counter::largest_stride) {
    refuse("--offset must be from 1 to --stride, and --stride at most 1,000,000");
  }
  if (!next_ticket(counter)) refuse("no ticket with that offset lies above --start; lower it");
  return counter;
}

void check_unchanged(const Counter& counter, const CounterRequest& request,
                     const std::string& subject) {
  for (const auto& [what, has, asked] : {std::tuple{"stride", counter.stride, request.stride},
                                         std::tuple{"offset", counter.offset, request.offset},
                                         std::tuple{"start", counter.start, request.start}}) {
    if (asked.value_or(has) == has) continue;
    Error(
        ErrorCode::counter_mismatch,
        fmt::format("{} exists with {} {}, not {}, and that cannot change; leave that option out, "
                    "or skip ahead with `oncely counter raise`",
                    subject, what, has, *asked))
        .raise();
  }
}

}  // namespace

InitialisedCounter init_counter(Registry& registry, std::string_view name,
                                const CounterRequest& request, milliseconds timeout,
                                const EventHandler& on_event) {
  if (const auto error = check_name("counter", name)) error->raise();
  Counter fresh = as_requested(request);
  const Namespace space = find_namespace(registry, Layout(), timeout, on_event).value();
  fresh.identity = space.identity;
  const std::string key = counter_key(name);
  if (registry.cas({key, {}, encode(fresh)}, Deadline(timeout))->applied) return {fresh, true};
  const Snapshot snapshot = registry.read({{key}}, Deadline(timeout)).value();
  const Counter counter = counter_in(snapshot, name, space, registry.place()).value();
  check_unchanged(counter, request, describe_counter(name, registry.place()));
  return {counter, false};
}

Counter raise_counter(Registry& registry, std::string_view name, std::uint64_t to,
                      milliseconds timeout) {
  constexpr int attempts = 100;
  if (const auto error = check_name("counter", name)) error->raise();
  const Place& place = registry.place();
  const std::string key = counter_key(name);
  for (int attempt = 0; attempt < attempts; ++attempt) {
    const Snapshot snapshot =
        read_patiently(registry, {{key, std::string(Namespace::key)}}, timeout).value();
    const Namespace space = namespace_in(snapshot, place).value();
    const auto bytes = snapshot.find(key);
    // One that is left from an earlier namespace is adopted: the operator vouches for its mark.
    Counter counter =
        (bytes ? decode_counter(*bytes, name, place) : counter_in(snapshot, name, space, place))
            .value();
    if (counter.frozen && to <= counter.mark && to < Counter::largest_ticket) {
      Error(ErrorCode::invalid_argument,
            fmt::format("{} was frozen because its mark, {}, may be below tickets that were given "
                        "out; give --to far above the largest ticket in your data, to cover the "
                        "blocks that generators hold too",
                        describe_counter(name, place), counter.mark))
          .raise();
    }
    if (to < counter.mark) {
      Error(ErrorCode::invalid_argument,
            fmt::format("{} has already promised the tickets up to {}, and never goes down; give "
                        "--to at least that",
                        describe_counter(name, place), counter.mark))
          .raise();
    }
    counter.identity = space.identity;
    counter.mark = to;
    counter.frozen = false;
    ++counter.writes;
    if (registry.cas({key, bytes, encode(counter)}, Deadline(timeout))->applied) return counter;
  }
  Error(ErrorCode::registry_unavailable,
        fmt::format("{} changed under each of {} attempts; try again, or pause its generators",
                    describe_counter(name, place), attempts))
      .raise();
}

std::optional<std::uint64_t> next_ticket(const Counter& counter) {
  const Block block = counter.next_block(1);
  return block.count > 0 ? std::optional(block.first) : std::nullopt;
}

std::string to_json(std::string_view name, const Counter& counter) {
  JsonWriter json;
  json.text("name", name).text("mark", std::to_string(counter.mark));
  if (const auto next = next_ticket(counter)) json.text("next", std::to_string(*next));
  json.number("stride", counter.stride).number("offset", counter.offset);
  return json.flag("frozen", counter.frozen).str();
}

}  // namespace oncely
