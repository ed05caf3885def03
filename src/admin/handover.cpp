#include "admin/handover.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "admin/counters.hpp"
#include "diagnostics/try.hpp"
#include "namespaces/finding.hpp"
#include "namespaces/remembering.hpp"
#include "protocol/changes.hpp"
#include "protocol/clock_check.hpp"
#include "protocol/history.hpp"

namespace oncely {
namespace {

using Bytes = std::optional<std::string>;

std::vector<std::string> counter_names(const Editor& editor) {
  std::vector<std::string> names;
  for (const auto& row : editor.seen().snapshot.rows) {
    if (const auto name = counter_of(row.first)) names.emplace_back(*name);
  }
  return names;
}

/// Returns the counter in `records` as it must be treated after the last loss that `editor` knows.
Result<Counter> current_counter(const Editor& editor, const Snapshot& records,
                                const std::string& name) {
  const Counter stored = TRY(counter_in(records, name, editor.space(), editor.location()));
  return after_loss(stored, name, editor.seen().floor, editor.seen().snapshot);
}

/// Returns one side's counter, unless that side has none or only one from an earlier namespace.
Result<std::optional<Counter>> own_counter(const Editor& side, const Snapshot& records,
                                           const std::string& name) {
  if (!records.find(counter_key(name))) return std::optional<Counter>();
  const Counter stored = TRY(any_counter_in(records, name, side.space(), side.location()));
  if (stored.identity != side.space().identity) return std::optional<Counter>();
  return std::optional(TRY(current_counter(side, records, name)));
}

Error frozen(const Editor& from, const std::string& name) {
  return {ErrorCode::counter_frozen, fmt::format("{} is frozen, so it cannot be moved\n  first {}",
                                                 describe_counter(name, from.location()),
                                                 raise_advice(name, from.location()))};
}

Error not_by_the_move(const Editor& to, const std::string& name) {
  return {ErrorCode::counter_mismatch,
          describe_counter(name, to.location()) +
              " was not created by the move, so it can repeat the old registry's tickets\n"
              "  stop its users, delete it with the registry's own client, and run this again"};
}

/// Stores on the taking side what `make` gives, unless that is nothing. It is given the limit of
/// the counter that is there, or 0 if there is none. A counter with no limit is left alone, since
/// it has been handed over, or is the old side's own in a cancelled move.
Result<void> store_counter(Editor& to, const std::string& name,
                           const std::function<std::optional<Counter>(std::uint64_t limit)>& make) {
  std::optional<Counter> counter;
  const auto change = [&](const Snapshot& seen) -> Result<Bytes> {
    const auto own = TRY(own_counter(to, seen, name));
    counter = own && !own->limit ? std::nullopt : make(own ? *own->limit : 0);
    if (!counter) return Bytes();
    counter->identity = to.space().identity;
    if (own) counter->writes = std::max(counter->writes, own->writes + 1);
    return Bytes(encode(*counter));
  };
  TRY(to.change_record(counter_key(name), change));
  if (!counter || counter->frozen) return {};
  return note_thawed(to.registry(), name, to.seen(), to.access().timeout);
}

Result<void> share_counter(Editor& from, Editor& to, const std::string& name,
                           std::optional<std::uint64_t> count) {
  const auto own = TRY(own_counter(to, to.seen().snapshot, name));
  const Counter source = TRY(current_counter(from, from.seen().snapshot, name));
  const std::uint64_t share = count.value_or(default_share(source));
  // If the old side's mark is below the limit, it has lost its jump and must make it again.
  const std::uint64_t limit = own ? own->limit.value_or(0) : 0;
  if (own && !own->frozen && source.mark >= limit && own->room_under(limit) > share / 2) return {};
  Counter part;
  const auto change = [&](const Snapshot& seen) -> Result<Bytes> {
    Counter counter = TRY(current_counter(from, seen, name));
    if (counter.frozen) return frozen(from, name);
    ++counter.writes;
    if (counter.mark < limit) split_off(counter, counter.room_under(limit), from.now());
    part = split_off(counter, share, from.now());
    return Bytes(encode(counter));
  };
  TRY(from.change_record(counter_key(name), change));
  TRY(from.refresh());
  // Another command may have handed over a later range meanwhile.
  return store_counter(to, name, [&](std::uint64_t other) {
    return other > part.mark ? std::nullopt : std::optional(part);
  });
}

Result<void> merge_history(Editor& from, Editor& to) {
  const auto timeout = from.access().timeout;
  const Snapshot old_side = TRY(read_patiently(from.registry(), {}, timeout));
  const Snapshot new_side = TRY(read_patiently(to.registry(), {}, timeout));
  for (const auto& [key, bytes] : old_side.rows) {
    if (!key.starts_with(HistoryPage::key_prefix) || new_side.find(key) == bytes) continue;
    if (TRY(to.registry().cas({key, {}, bytes}, Deadline(timeout))).applied) continue;
    const auto theirs = decode_history_page(new_side.find(key).value_or(""), key, to.location());
    const HistoryPage page = TRY(decode_history_page(bytes, key, from.location()));
    for (const Tenure& tenure : page.tenures) {
      const auto same = [&](const Tenure& other) { return other.same_claim(tenure); };
      if (theirs && std::ranges::any_of(theirs->tenures, same)) continue;
      const Slot slot{to.space().identity, tenure.until, 0, {}, tenure.holder};
      TRY(remember_holder(to.registry(), to.space(), tenure.node, slot, Deadline(timeout),
                          tenure.kept_for));
    }
  }
  return {};
}

}  // namespace

Nodes all_nodes(const Editor& editor) {
  Nodes nodes = nodes_in(editor.space().nodes);
  for (const auto& [node, slot] : editor.slots()) {
    if (!contains(editor.space().nodes, node)) nodes.push_back(node);
  }
  std::ranges::sort(nodes);
  return nodes;
}

Nodes open_nodes(const Editor& editor) {
  Nodes nodes = nodes_in(editor.space().nodes);
  std::erase_if(nodes, [&](std::uint32_t node) {
    const auto slot = editor.slot(node);
    return editor.space().is_retired() || !slot || slot->reservation;
  });
  return nodes;
}

bool has_barred_nodes(const Editor& editor) {
  return std::ranges::any_of(editor.slots(), [](const auto& entry) {
    return entry.second.reserved_by(Reservation::by_move);
  });
}

Reservation given_to(const NamespaceLocation& taker) {
  return {"the move to " + taker.registry, Reservation::by_move};
}

Result<void> hand_over_nodes(Editor& from, Editor& to, const Nodes& nodes) {
  Editor::Slots barred;
  for (const std::uint32_t node : nodes) barred.emplace(node, TRY(from.slot(node)));
  // This fails if the giving side has lost writes since, or if the move has been cancelled.
  TRY(from.refresh());
  const WallTime floor = from.seen().floor.time;
  const WallTime unsure = std::max(floor, from.space().unsure_before);
  if (unsure > to.space().unsure_before) {
    TRY(to.change_namespace([unsure](Namespace& space) { space.unsure_before = unsure; }));
  }
  TRY(to.change_slots(nodes, [&](std::uint32_t node, Slot& slot) {
    return take_over(slot, barred.at(node), to.space().layout, floor, to.now());
  }));
  return {};
}

Result<void> check_movable(const Editor& from) {
  if (const auto& link = from.space().moved_from) {
    return Error(
        ErrorCode::namespace_mismatch,
        fmt::format("{} is still being moved from {}\n  first end that move, with --finish "
                    "or --cancel",
                    from.location().describe(), link->location().describe()));
  }
  for (const std::uint32_t node : all_nodes(from)) TRY(from.slot(node));
  for (const std::string& name : counter_names(from)) {
    const Counter counter = TRY(current_counter(from, from.seen().snapshot, name));
    if (counter.frozen && !counter.limit) return frozen(from, name);
  }
  return {};
}

Result<void> check_new_counters(const Editor& to) {
  for (const std::string& name : counter_names(to)) {
    const auto own = TRY(own_counter(to, to.seen().snapshot, name));
    if (own && !own->limit) return not_by_the_move(to, name);
  }
  return {};
}

std::vector<SharedTickets> shared_tickets(const Editor& to) {
  std::vector<SharedTickets> shared;
  for (const std::string& name : counter_names(to)) {
    const auto own = own_counter(to, to.seen().snapshot, name);
    if (!own || !*own) continue;
    if (const Counter& counter = own->value(); counter.limit) {
      shared.push_back({name, std::min(counter.mark, *counter.limit) + 1, *counter.limit});
    }
  }
  return shared;
}

Result<void> freeze_shared_counters(Editor& side) {
  for (const SharedTickets& tickets : shared_tickets(side)) {
    TRY(store_counter(side, tickets.counter, [&](std::uint64_t limit) {
      Counter counter = own_counter(side, side.seen().snapshot, tickets.counter)->value();
      counter = successor_of(counter, limit, side.now());
      counter.frozen = true;
      return std::optional(counter);
    }));
    side.access().note(fmt::format("froze {}; {}",
                                   describe_counter(tickets.counter, side.location()),
                                   raise_advice(tickets.counter, side.location())));
  }
  return {};
}

Result<void> share_counters(Editor& from, Editor& to, std::optional<std::uint64_t> count) {
  for (const std::string& name : counter_names(from)) TRY(share_counter(from, to, name, count));
  return {};
}

Result<void> hand_over_counters(Editor& from, Editor& to) {
  for (const std::string& name : counter_names(from)) {
    // In a cancelled move, the new side may still have a counter of the namespace that it replaced.
    if (!TRY(own_counter(from, from.seen().snapshot, name))) continue;
    Counter source;
    // The write makes a CAS fail that a generator prepared before the namespace was retired.
    const auto change = [&](const Snapshot& seen) -> Result<Bytes> {
      source = TRY(current_counter(from, seen, name));
      ++source.writes;
      return Bytes(encode(source));
    };
    TRY(from.change_record(counter_key(name), change));
    // A loss since the retirement may have undone an earlier run of this step, and its tickets.
    const Floor& floor = to.seen().floor;
    const bool lost =
        !floor.loss.empty() && floor.lost + 2 * clock_tolerance >= from.space().retired;
    TRY(store_counter(to, name, [&](std::uint64_t limit) {
      Counter counter = successor_of(source, limit, to.now());
      counter.frozen = source.frozen || lost;
      return std::optional(counter);
    }));
  }
  return {};
}

void copy_history(Editor& from, Editor& to) {
  if (const auto copied = merge_history(from, to); !copied) {
    from.access().note(fmt::format("warning: the history of holders was not wholly copied: {}",
                                   copied.error().message()));
  }
}

}  // namespace oncely
