#include "admin/counters.hpp"

#include <fmt/core.h>

#include <functional>

#include "admin/floors.hpp"
#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "namespaces/finding.hpp"
#include "protocol/clock_check.hpp"
#include "text/json.hpp"

namespace oncely {
namespace {

using std::chrono::milliseconds;

Result<Counter> as_requested(const CounterSettings& request) {
  Counter counter;
  counter.start = request.start.value_or(1);
  counter.stride = request.stride.value_or(1);
  counter.offset = request.offset.value_or(1);
  counter.mark = counter.start - 1;
  if (counter.start < 1 || counter.start > Counter::largest_ticket) {
    return bad_argument("--start must be from 1 to the largest int64");
  }
  if (counter.stride > 1 && !request.offset) {
    return bad_argument(
        "--stride needs --offset: a number from 1 to the stride that no other registry has");
  }
  if (counter.offset < 1 || counter.offset > counter.stride ||
      counter.stride > Counter::largest_stride) {
    return bad_argument("--offset must be from 1 to --stride, and --stride at most 1,000,000");
  }
  if (request.max_rate > Ceiling::largest_rate) {
    return bad_argument("--max-rate must be at most 1,000,000,000");
  }
  if (!next_ticket(counter))
    return bad_argument("no ticket with that offset lies above --start; lower it");
  return counter;
}

std::uint64_t rate_of(const Counter& counter) {
  return counter.ceiling ? counter.ceiling->rate : 0;
}

Result<void> check_unchanged(const Counter& counter, const CounterSettings& request,
                             const std::string& subject) {
  if (request.max_rate.value_or(rate_of(counter)) != rate_of(counter)) {
    return Error(
        ErrorCode::counter_mismatch,
        subject + " exists with another --max-rate; change that with `oncely counter set`");
  }
  for (const auto& [what, has, asked] : {std::tuple{"stride", counter.stride, request.stride},
                                         std::tuple{"offset", counter.offset, request.offset},
                                         std::tuple{"start", counter.start, request.start}}) {
    if (asked.value_or(has) == has) continue;
    return Error(
        ErrorCode::counter_mismatch,
        fmt::format("{} exists with {} {}, not {}, and that cannot change; leave that option out, "
                    "or skip ahead with `oncely counter raise`",
                    subject, what, has, *asked));
  }
  return {};
}

WallTime store_time(const CheckedRead& seen) { return seen.store_time(os::wall_now()); }

/// Returns a ceiling that starts from the counter's mark, with room for ten seconds of tickets.
std::optional<Ceiling> new_ceiling(const Counter& counter, std::uint64_t rate,
                                   const CheckedRead& seen) {
  if (rate == 0) return std::nullopt;
  return Ceiling{rate, counter.mark, store_time(seen) - std::chrono::seconds(10)};
}

/// Replaces a counter by what `change` makes of it. `change` must leave the counter unfrozen.
Result<Counter> change_counter(
    Registry& registry, std::string_view name, milliseconds timeout,
    const std::function<Result<void>(Counter&, const CheckedRead&)>& change) {
  constexpr int attempts = 100;
  TRY(check_name("counter", name));
  const NamespaceLocation& location = registry.location();
  const std::string key = counter_key(name);
  for (int attempt = 0; attempt < attempts; ++attempt) {
    const CheckedRead seen = TRY(read_with_floor(registry, {key, thawed_key(name)}, timeout));
    const auto bytes = seen.snapshot.find(key);
    const Counter stored = TRY(any_counter_in(seen.snapshot, name, seen.space, location));
    if (seen.space.moved_from && (stored.limit || stored.identity != seen.space.identity)) {
      return Error(ErrorCode::counter_mismatch,
                   fmt::format("{} cannot be changed yet: {}", describe_counter(name, location),
                               top_up_advice));
    }
    Counter counter = after_loss(stored, name, seen.floor, seen.snapshot);
    TRY(change(counter, seen));
    ++counter.writes;
    const Written written = TRY(registry.cas({key, bytes, encode(counter)}, Deadline(timeout)));
    if (!written.applied) continue;
    if (written.store.incarnation != seen.snapshot.store.incarnation ||
        written.store.server != seen.snapshot.store.server) {
      // The write may have matched an old mark after a failover. A ceiling that starts from that
      // mark would pass for a true bound, so freeze the counter.
      Counter frozen = counter;
      frozen.frozen = true;
      static_cast<void>(registry.cas({key, encode(counter), encode(frozen)}, Deadline(timeout)));
      return Error(ErrorCode::counter_frozen,
                   fmt::format("{} failed over during this command\n  {}", location.describe(),
                               raise_advice(name, location)));
    }
    TRY(note_thawed(registry, name, seen, timeout));
    return after_loss(counter, name, counter.ceiling ? seen.floor : Floor(), {});
  }
  return Error(
      ErrorCode::registry_unavailable,
      fmt::format("{} changed under each of {} attempts; try again, or pause its generators",
                  describe_counter(name, location), attempts));
}

}  // namespace

Result<void> note_thawed(Registry& registry, std::string_view name, const CheckedRead& seen,
                         milliseconds timeout) {
  if (seen.floor.loss.empty()) return {};
  const std::string key = thawed_key(name);
  const std::string desired = encode_thawed(seen.floor);
  if (TRY(registry.cas({key, seen.snapshot.find(key), desired}, Deadline(timeout))).applied)
    return {};
  if (TRY(registry.read({{key}}, Deadline(timeout))).find(key) == desired) return {};
  return Error(ErrorCode::registry_unavailable,
               fmt::format("{} is still frozen, since the registry changed meanwhile\n  {}",
                           describe_counter(name, registry.location()),
                           raise_advice(name, registry.location())));
}

Result<InitialisedCounter> init_counter(Registry& registry, std::string_view name,
                                        const CounterSettings& request, milliseconds timeout,
                                        const EventHandler& on_event) {
  TRY(check_name("counter", name));
  Counter fresh = TRY(as_requested(request));
  fresh.identity = TRY(find_namespace(registry, Layout(), timeout, on_event)).identity;
  const std::vector keys{counter_key(name), thawed_key(name)};
  CheckedRead seen = TRY(read_with_floor(registry, keys, timeout));
  if (const auto& from = seen.space.moved_from; from && !seen.snapshot.find(keys.front())) {
    return Error(ErrorCode::counter_mismatch,
                 fmt::format("{} is still moving here, and the old registry could give the same "
                             "tickets\n  create the counter with {}, and run the same `oncely "
                             "registry move` again",
                             registry.location().describe(), flags_for(from->location())));
  }
  fresh.ceiling = new_ceiling(fresh, request.max_rate.value_or(0), seen);
  const bool created =
      TRY(registry.cas({keys.front(), {}, encode(fresh)}, Deadline(timeout))).applied;
  if (created) TRY(note_thawed(registry, name, seen, timeout));
  seen = TRY(read_with_floor(registry, keys, timeout));
  const Counter counter = TRY(counter_in(seen.snapshot, name, seen.space, registry.location()));
  TRY(check_unchanged(counter, request, describe_counter(name, registry.location())));
  return InitialisedCounter{after_loss(counter, name, seen.floor, seen.snapshot), created};
}

Result<Counter> raise_counter(Registry& registry, std::string_view name, std::uint64_t to,
                              milliseconds timeout) {
  if (to > Counter::largest_ticket) {
    return bad_argument("--to must be at most the largest int64");
  }
  const std::string subject = describe_counter(name, registry.location());
  const auto change = [&](Counter& counter, const CheckedRead& seen) -> Result<void> {
    if (counter.frozen && to <= counter.mark && to < Counter::largest_ticket) {
      return bad_argument(
          fmt::format("{} was frozen because its mark, {}, may be below tickets that were given "
                      "out; give --to far above the largest ticket in your data, to cover the "
                      "blocks that generators hold too",
                      subject, counter.mark));
    }
    if (to < counter.mark) {
      return bad_argument(
          fmt::format("{} has already promised the tickets up to {}, and never goes down; give "
                      "--to at least that",
                      subject, counter.mark));
    }
    // A counter left by an earlier namespace is adopted, since the operator vouches for its mark.
    counter.identity = seen.space.identity;
    counter.mark = to;
    counter.limit.reset();
    counter.frozen = false;
    if (to > counter.ceiling_at(store_time(seen))) {
      counter.ceiling = new_ceiling(counter, counter.ceiling.value().rate, seen);
    }
    return {};
  };
  return change_counter(registry, name, timeout, change);
}

Result<Counter> set_max_rate(Registry& registry, std::string_view name, std::uint64_t max_rate,
                             milliseconds timeout) {
  const NamespaceLocation& location = registry.location();
  const auto change = [&](Counter& counter, const CheckedRead& seen) -> Result<void> {
    TRY(counter_in(seen.snapshot, name, seen.space, location));
    if (counter.frozen) {
      return Error(
          ErrorCode::counter_frozen,
          fmt::format("{} is frozen, and a ceiling cannot cover tickets from before it; first {}",
                      describe_counter(name, location), raise_advice(name, location)));
    }
    // An unchanged rate keeps its ceiling, because a new ceiling makes older backups unsafe.
    if (max_rate != rate_of(counter) || far_above_ceiling(counter, store_time(seen)))
      counter.ceiling = new_ceiling(counter, max_rate, seen);
    return {};
  };
  return change_counter(registry, name, timeout, change);
}

bool far_above_ceiling(const Counter& counter, WallTime now) {
  return counter.mark > counter.ceiling_at(now + 3 * clock_tolerance);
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
  if (counter.ceiling) json.number("max_rate", counter.ceiling->rate);
  if (counter.limit) json.text("limit", std::to_string(*counter.limit));
  return json.flag("frozen", counter.frozen).str();
}

}  // namespace oncely
