// The lease protocol: finding a free node and taking it.

#include <fmt/core.h>

#include <algorithm>

#include "protocol/clock_check.hpp"
#include "protocol/lease.hpp"
#include "protocol/lifetime.hpp"
#include "text/times.hpp"

namespace oncely {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

std::uint64_t Lease::node_count() const {
  return std::uint64_t{config_.nodes.last} - config_.nodes.first + 1;
}

/// The next nodes in probing order. Slots are read a page at a time: if a thousand claimants each
/// read a thousand slots, reading would be nearly all the work of a fleet's start.
std::vector<std::uint32_t> Lease::page() const {
  constexpr std::uint64_t page_size = 16;
  std::vector<std::uint32_t> nodes;
  for (auto i = search_.seen; i < std::min(search_.seen + page_size, node_count()); ++i) {
    nodes.push_back(config_.nodes.first +
                    static_cast<std::uint32_t>((search_.start + i) % node_count()));
  }
  return nodes;
}

void Lease::read_page() {
  if (!search_.began) search_.began = now_.boot;
  Read request{{}, clock_needs_check()};
  for (const std::uint32_t node : page()) request.keys.push_back(slot_key(node));
  read(Phase::searching, std::move(request));
}

void Lease::on_page(const Snapshot& snapshot) {
  if (clock_needs_check()) {
    if (!registry_agrees(snapshot, sent_, now_)) return read(Phase::asking_witnesses, {{}, true});
    clock_checked_ = now_;
  }
  if (wait_for_start()) return;
  const std::vector<std::uint32_t> nodes = page();
  std::vector<std::pair<std::uint32_t, Slot>> free;
  for (const std::uint32_t node : nodes) {
    auto slot = slot_in(snapshot, node, config_.space, config_.place);
    if (!slot) return retry_later(EventKind::registry_failed, slot.error());
    if (slot->mark <= tick_now()) {
      free.emplace_back(node, std::move(*slot));
      if (!search_.at_random) break;
    } else if (!search_.frees_first || slot->mark < search_.frees_first->second.mark) {
      search_.frees_first.emplace(node, std::move(*slot));
    }
  }
  if (!free.empty()) {
    const auto& [node, slot] = free[jitter_.below(free.size())];
    return claim(node, {slot, snapshot.find(slot_key(node))});
  }
  search_.seen += nodes.size();
  if (search_.seen < node_count()) return read_page();
  wait_for_node();
}

void Lease::claim(std::uint32_t node, const Version& free) {
  Holder self = reporting(config_.self);
  self.token += '-' + std::to_string(status_.writes);
  // Never tick 0, so that no ID is 0 and an open word is never 0.
  self.from = std::max({free.slot.mark, tick_from(config_.space.layout, config_.space.not_before),
                        tick_now(), Tick{1}});
  Slot desired = free.slot;
  desired.mark = std::max(self.from, reach());
  desired.holder = self;
  ++desired.writes;
  write(Phase::claiming, node, free, std::move(desired));
}

void Lease::on_claim(bool applied) {
  if (!applied) {
    // If every loser went for the lowest node again, n claimants would need n * n / 2 writes.
    search_ = {jitter_.below(node_count()), 0, true, {}, {}};
    constexpr int quick_tries = 8;
    if (++failures_ <= quick_tries) return read_page();
    return rest(jitter_.backoff(failures_ - quick_tries, 200ms));
  }
  search_ = {config_.first_probe % node_count(), 0, false, {}, {}};
  ++status_.claims;
  Tenure& tenure = tenure_.emplace(Tenure{});
  tenure.node = written_node_;
  tenure.self = written_.slot.holder.value();
  report(EventKind::claimed, Severity::info,
         fmt::format("claimed node {} of {} from {} as {}", tenure.node, config_.place.describe(),
                     format_time(start_of(config_.space.layout, tenure.self.from)),
                     describe(tenure.self)));
  actions_.open = acknowledge(tenure);
}

/// Rests and returns true if no node may be claimed at this time, however free.
bool Lease::wait_for_start() {
  const Namespace& space = config_.space;
  if (const auto error = check_lifetime(space.layout, now_.wall)) {
    retry_later(EventKind::lifetime_warning, *error);
    return true;
  }
  const WallTime start = start_of(space.layout, tick_from(space.layout, space.not_before));
  const milliseconds wait = start - config_.max_drift - now_.wall;
  if (wait <= 0ms) return false;
  const std::string why =
      fmt::format("{} mints nothing before {}, which is {} away", config_.place.describe(),
                  format_time(space.not_before), format_duration(space.not_before - now_.wall));
  if (!status_.trouble) report(EventKind::waiting, Severity::info, why);
  status_.trouble = Error(ErrorCode::no_free_node, why).with_retry_after(wait);
  rest(std::min<milliseconds>(wait, 1s));
  return true;
}

void Lease::wait_for_node() {
  const auto& [node, slot] = search_.frees_first.value();
  const milliseconds wait = std::max(start_of(config_.space.layout, slot.mark) - now_.wall, 1ms);
  const std::string state =
      slot.held() ? fmt::format(
                        "is held by {}, or quarantined if that process is gone; it frees in "
                        "{} unless it is renewed",
                        describe(slot.holder.value()), format_duration(wait))
                  : fmt::format("is quarantined, and frees in {}", format_duration(wait));
  const std::string why =
      node_count() == 1
          ? fmt::format("node {} of {} {}", node, config_.place.describe(), state)
          : fmt::format("all {} nodes ({}-{}) of {} are taken; the next to free, node {}, {}",
                        node_count(), config_.nodes.first, config_.nodes.last,
                        config_.place.describe(), node, state);
  const bool news = !status_.trouble || status_.trouble->code() != ErrorCode::no_free_node;
  // A wait of a few ticks after a release is no news to anyone.
  if (wait > 50ms || !news) {
    if (news) report(EventKind::waiting, Severity::info, why);
    status_.trouble = Error(ErrorCode::no_free_node, why).with_retry_after(wait);
  }
  // A holder may release at any time, so look again soon, but keep a full namespace's load low.
  const auto search_took = std::chrono::ceil<milliseconds>(now_.boot - search_.began.value());
  const auto pause = jitter_.around(std::clamp<milliseconds>(search_took * 10, 200ms, 2s));
  search_ = {search_.start, 0, search_.at_random, {}, {}};
  failures_ = 0;
  rest(std::min<std::chrono::microseconds>(pause, wait));
}

}  // namespace oncely
