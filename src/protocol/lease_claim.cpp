// This part of the lease protocol finds a free node and takes it.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "protocol/clock_check.hpp"
#include "protocol/lease.hpp"
#include "protocol/lifetime.hpp"
#include "protocol/marks.hpp"
#include "text/strings.hpp"
#include "time/times.hpp"

namespace oncely {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

/// With no node to use, the search still reads one slot, to see when the namespace changes again.
std::uint64_t Lease::node_count() const { return size_of(nodes().value_or(NodeRange())); }

/// Returns the next nodes to probe. Slots are read a page at a time, because if a thousand
/// claimants each read a thousand slots, reading would be nearly all the work of a fleet's start.
std::vector<std::uint32_t> Lease::page() const {
  constexpr std::uint64_t page_size = 16;
  const std::uint32_t first = nodes().value_or(NodeRange()).first;
  std::vector<std::uint32_t> probed;
  for (auto i = search_.seen; i < std::min(search_.seen + page_size, node_count()); ++i) {
    probed.push_back(first + static_cast<std::uint32_t>((search_.start + i) % node_count()));
  }
  return probed;
}

void Lease::read_page(bool want_clock) {
  if (!search_.began) search_.began = now_.boot;
  Read request{{}, want_clock || clock_.needs_check(now_) || clock_.stale(now_)};
  for (const std::uint32_t node : page()) request.keys.push_back(slot_key(node));
  read(Phase::searching, std::move(request));
}

void Lease::on_page(const Snapshot& snapshot) {
  if (!nodes()) {
    return retry_later(
        EventKind::registry_failed,
        Error(ErrorCode::namespace_mismatch,
              fmt::format("{} now owns only the nodes {}; restart the program with one of those",
                          config_.location.describe(), describe(config_.space.nodes))));
  }
  // While a claim waits, the store's clock may fall behind that of the whole fleet. So if our clock
  // is now far ahead of the store's, ask the witnesses again.
  if (clock_.disputed()) clock_.forget_check();
  if (clock_.needs_check(now_)) {
    if (!registry_agrees(snapshot.store, sent_, now_)) {
      return read(Phase::asking_witnesses, {{}, true});
    }
    clock_.pass_check(now_);
  }
  if (wait_for_start() || wait_for_floor()) return;
  const std::vector<std::uint32_t> probed = page();
  std::vector<std::pair<std::uint32_t, Slot>> free;
  for (const std::uint32_t node : probed) {
    auto slot = slot_in(snapshot, node, config_.space, config_.location);
    if (!slot) {
      pass_over(node, slot.error());
    } else if (auto busy = taken(node, *slot, snapshot); !busy) {
      free.emplace_back(node, std::move(*slot));
      if (!search_.at_random) break;
    } else if (!search_.frees_first || busy->frees_in < search_.frees_first->frees_in) {
      search_.frees_first = std::move(busy);
    }
  }
  if (!free.empty()) {
    const auto& [node, slot] = free[jitter_.below(free.size())];
    return claim(node, {slot, snapshot.find(slot_key(node))});
  }
  search_.seen += probed.size();
  if (search_.seen < node_count()) return read_page();
  wait_for_node();
}

milliseconds Lease::until_both_clocks_reach(Tick tick) const {
  return start_of(config_.space.layout, tick) - std::min(now_.wall, clock_.reached(now_));
}

/// Returns who has the node and for how long, or nothing if the node is free to claim.
std::optional<Lease::Taken> Lease::taken(std::uint32_t node, const Slot& slot,
                                         const Snapshot& snapshot) const {
  const Layout& layout = config_.space.layout;
  if (slot.reservation) return Taken{node, milliseconds::max(), "", slot.reservation->name};
  if (slot.spent && wanted_mark() > slot.spent->from && tick_now() < slot.spent->until) {
    return Taken{node, start_of(layout, slot.spent->until) - now_.wall, ""};
  }
  // A node that was not released stays taken until the store's clock passes its mark too. A holder
  // relies on this in `after_loss`, to know that nobody can have taken its node.
  const milliseconds wait =
      slot.held() ? until_both_clocks_reach(slot.mark) : start_of(layout, slot.mark) - now_.wall;
  if (wait > 0ms) return Taken{node, wait, slot.held() ? describe(*slot.holder) : ""};
  const auto reserved = snapshot.reserved.find(node);
  if (reserved == snapshot.reserved.end()) return std::nullopt;
  const milliseconds left = start_of(layout, tick_from(layout, reserved->second)) - now_.wall;
  if (left <= 0ms) return std::nullopt;
  return Taken{node, left, "a process of this host with another state folder"};
}

/// Skips a node whose slot is unreadable, because any of its ticks may have been promised.
void Lease::pass_over(std::uint32_t node, const Error& why) {
  search_.unreadable = why;
  constexpr std::size_t most_reported = 16;
  if (node_count() > 1 && passed_over_.size() < most_reported && passed_over_.insert(node).second) {
    report(EventKind::registry_failed, Severity::warning,
           fmt::format("passing over node {}: {}", node, why.message()));
  }
}

void Lease::claim(std::uint32_t node, const Version& free) {
  Holder self = reporting(config_.self);
  self.token = config_.fresh_token();
  // A grant never includes tick 0, so that no ID is 0 and an open word is never 0.
  self.from = std::max({free.slot.mark, tick_from(config_.space.layout, config_.space.not_before),
                        tick_now(), std::min(config_.above, wanted_mark()), Tick{1}});
  Slot desired = free.slot;
  if (desired.spent && std::max(self.from, wanted_mark()) > desired.spent->from) {
    self.from = std::max(self.from, desired.spent->until);
  }
  skip_to(desired, self.from, config_.space.layout);
  desired.mark = std::max(self.from, wanted_mark());
  desired.holder = self;
  ++desired.writes;
  claimed_from_ = free.slot;
  write(Phase::claiming, node, free, std::move(desired));
}

void Lease::on_claim(bool granted) {
  if (!granted) {
    // Continue from a random node. If every loser went for the lowest free node again, n claimants
    // would need n * n / 2 writes.
    search_ = {jitter_.below(node_count()), 0, true};
    constexpr int quick_tries = 8;
    if (++failures_ <= quick_tries) return read_page();
    return rest(jitter_.backoff(failures_ - quick_tries, 200ms));
  }
  search_ = {config_.first_probe % node_count()};
  ++status_.claims;
  Tenure& tenure = tenure_.emplace(Tenure{});
  tenure.self = written_.slot.holder.value();
  grant_ = {written_node_, tenure.self.from, tenure.self.from, {}};
  report(
      EventKind::claimed, Severity::info,
      fmt::format("claimed node {} of {} from {} as {}", grant_.node, config_.location.describe(),
                  format_time(start_of(config_.space.layout, grant_.from)), describe(tenure.self)));
  actions_.replaced = std::move(claimed_from_);
  actions_.open = acknowledge(tenure);
}

/// Rests and returns true if it is too early or too late for the namespace to mint on any node.
bool Lease::wait_for_start() {
  const Namespace& space = config_.space;
  if (const auto alive = check_lifetime(space.layout, now_.wall); !alive) {
    retry_later(EventKind::lifetime_warning, alive.error());
    return true;
  }
  const WallTime start = start_of(space.layout, tick_from(space.layout, space.not_before));
  const milliseconds wait = start - max_drift() - now_.wall;
  if (wait <= 0ms) return false;
  // After `init --with-floor`, this wait takes the place of the floor's.
  if (const milliseconds distance = floor_distance(space, now_.wall);
      wait <= distance + 2 * clock_tolerance) {
    status_.floor_passes = now_.boot + wait;
    status_.floor_distance = distance;
  }
  wait_because(
      fmt::format("{} mints nothing before {}, which is {} away", config_.location.describe(),
                  format_time(space.not_before), format_duration(space.not_before - now_.wall)),
      wait);
  rest(std::min<milliseconds>(wait, 1s));
  return true;
}

/// Rests and returns true until both the wall clock and the store's clock have passed the floor. A
/// grant begins at the wall clock or later, so every grant made after this wait is above the floor.
bool Lease::wait_for_floor() {
  const Floor& floor = floor_.floor();
  const milliseconds wait = until_both_clocks_reach(tick_from(config_.space.layout, floor.time));
  if (wait <= 0ms || config_.reserved_is_complete) return false;
  std::string why = fmt::format(
      "{} may have lost writes, as in a failover or a restore; nodes are free again at {}, in {}",
      config_.location.describe(), format_time(floor.time), format_duration(wait));
  const bool near = wait <= longest_floor_wait(config_.space, floor);
  if (near) {
    status_.floor_passes = now_.boot + wait;
    status_.floor_distance = std::max(floor.distance, floor_distance(config_.space, floor.lost));
  } else {
    why +=
        "\n  a clock is wrong, or was then; set it, and if the wait stays run: oncely registry "
        "recover --force " +
        flags_for(config_.location);
  }
  wait_because(why, near ? std::optional(wait) : std::nullopt);
  search_ = {search_.start, 0, search_.at_random};
  failures_ = 0;
  rest(std::clamp<milliseconds>(wait, 20ms, 1s));
  return true;
}

void Lease::wait_because(const std::string& why, std::optional<milliseconds> span) {
  const bool news = !status_.trouble || status_.trouble->code() != ErrorCode::no_free_node;
  if (news) report(EventKind::waiting, Severity::info, why);
  const Error trouble(ErrorCode::no_free_node, why);
  status_.trouble = span ? trouble.with_retry_after(*span) : trouble;
}

void Lease::wait_for_node() {
  const Search done = std::exchange(search_, {search_.start, 0, search_.at_random});
  if (!done.frees_first) return retry_later(EventKind::registry_failed, done.unreadable.value());
  const auto& [node, wait, holder, reserved_for] = *done.frees_first;
  const bool reserved = wait == milliseconds::max();
  const std::string state =
      reserved
          ? fmt::format("is reserved for {}; see `oncely registry status`", in_quotes(reserved_for))
      : holder.empty() ? fmt::format("is quarantined, and frees in {}", format_duration(wait))
                       : fmt::format(
                             "is held by {}, or quarantined if that process is gone; it frees in "
                             "{} unless it is renewed",
                             holder, format_duration(wait));
  const std::string why =
      node_count() == 1
          ? fmt::format("node {} of {} {}", node, config_.location.describe(), state)
          : fmt::format("all {} nodes ({}) of {} are taken or reserved; {}node {}{} {}",
                        node_count(), describe(nodes().value()), config_.location.describe(),
                        reserved ? "" : "the next to free, ", node, reserved ? "" : ",", state);
  // A wait of a few ticks is usual after a release, and is not worth reporting.
  if (wait > 50ms || (status_.trouble && status_.trouble->code() == ErrorCode::no_free_node)) {
    wait_because(why, reserved ? std::nullopt : std::optional(wait));
  }
  // A holder may release at any time, so look again soon, but keep a full namespace's load low.
  const auto search_took = std::chrono::ceil<milliseconds>(now_.boot - done.began.value());
  const auto pause = jitter_.around(std::clamp<milliseconds>(search_took * 10, 200ms, 2s));
  failures_ = 0;
  // Wait at least 20 ms for a held node, since the store's clock may tell only whole seconds.
  const milliseconds longest = std::clamp<milliseconds>(wait, holder.empty() ? 1ms : 20ms, 1h);
  rest(std::min<std::chrono::microseconds>(pause, longest));
}

}  // namespace oncely
