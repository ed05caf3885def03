#pragma once

// What the stories of the lease protocol share: one registry, and a clock that the test moves.

#include "protocol/lease.hpp"
#include "unit/support.hpp"

namespace oncely {

inline const Error timeout = Error::fixed(ErrorCode::registry_unavailable, "no answer in time");

struct World {
  Namespace space{"identity", Layout(), {0, 1}, 30s, 1s, {}, true};
  Now now{Layout().epoch() + 1000s, BootTime(1s)};
  std::chrono::milliseconds registry_clock_error{};
  Incarnation incarnation{"cluster", "table", "1"};
  std::string server = "1";
  Snapshot store{{{"namespace", encode(space)}, {"floor", encode(Floor{"identity", incarnation})}},
                 {}};
  int tokens = 0;

  void pass(std::chrono::milliseconds span) { now = {now.wall + span, now.boot + span}; }

  [[nodiscard]] Slot slot(std::uint32_t node) const {
    return slot_in(store, node, space, {}).value();
  }
  [[nodiscard]] Floor floor() const {
    return decode_floor(store.find("floor").value(), {}).value();
  }
  [[nodiscard]] StoreState state() const {
    return {now.wall + registry_clock_error, incarnation, server};
  }

  Written apply(const Write& write) {
    const bool matches = store.find(write.key) == write.expected;
    if (matches) store.rows[write.key] = write.desired;
    return {matches, state()};
  }

  void promote(const Snapshot& standby) {
    store = standby;
    incarnation.primary = server += "+";
  }
};

/// A copy of one is a snapshot's twin.
class Worker {
 public:
  explicit Worker(World& world, NodeRange nodes = {0, 1}, bool check_clock = true)
      : world_(world),
        lease_({{"test://", "default"},
                world.space,
                0,
                std::nullopt,
                check_clock,
                {"", "host", 1, "", {}, {}, {}, false, true, nodes},
                1,
                [&world] { return std::to_string(++world.tokens); }}) {}

  void give(const Lease::Input& input) {
    last_ = lease_.step(input, {world_.now.wall + clock_error, world_.now.boot + boot_error});
    if (last_.open) grant = last_.open;
    if (last_.extend) grant = last_.extend;
    for (const Event& event : last_.events) log_ += event.message + '\n';
  }

  /// Gives `input`, and then answers truthfully until the lease sleeps or stops, or wants to write.
  void run(const Lease::Input& input = Wake{}, bool stop_at_write = false) {
    give(input);
    for (int steps = 0; steps < 1000; ++steps) {
      if (std::holds_alternative<Read>(last_.next)) {
        give(Result<Snapshot>({world_.store.rows, world_.state()}));
      } else if (std::holds_alternative<Write>(last_.next) && !stop_at_write) {
        give(Result<Written>(world_.apply(pending())));
      } else {
        return;
      }
    }
    FAIL() << "the lease never rests";
  }

  [[nodiscard]] Write pending() const { return std::get<Write>(last_.next); }
  [[nodiscard]] bool stopped() const { return std::holds_alternative<Stop>(last_.next); }
  [[nodiscard]] bool fenced() const {
    return grant.value().deadline <= world_.now.boot + boot_error;
  }
  [[nodiscard]] bool said(std::string_view words) const {
    return log_.find(words) != std::string::npos;
  }
  [[nodiscard]] std::optional<BootTime> floor_passes() const {
    return lease_.status().floor_passes;
  }
  [[nodiscard]] std::string trouble() const {
    return lease_.status().trouble ? to_string(lease_.status().trouble->code()) : "none";
  }

  std::optional<Grant> grant;
  std::chrono::milliseconds clock_error{};
  std::chrono::milliseconds boot_error{};

 private:
  World& world_;
  Lease lease_;
  Lease::Actions last_;
  std::string log_;
};

struct LeaseStory : testing::Test, World {
  Worker ann{*this};
  Worker bob{*this};
};

}  // namespace oncely
