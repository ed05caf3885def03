#include "sim/operator.hpp"

#include "admin/freeing.hpp"
#include "admin/move.hpp"
#include "admin/past_ticks.hpp"
#include "admin/reconfigure.hpp"
#include "diagnostics/try.hpp"
#include "protocol/clock_check.hpp"
#include "sim/tickets.hpp"

namespace oncely::sim {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

Operator::Operator(Stage& stage, Console& console, bool tickets, Spawn spawn)
    : stage_(stage),
      world_(stage.world),
      dice_(world_.dice),
      console_(console),
      tickets_(tickets),
      spawn_(std::move(spawn)),
      original_(home().space().value()),
      wrong_by_(dice_.between(3h, 1000h)) {
  stage.stores.push_back(std::make_unique<Store>(world_, "other"));
  console.clock_error = dice_.between(-4s, 4s);
}

void Operator::work(Span end) {
  // Each run leaves out some commands, so that the others follow each other more often.
  std::vector<std::function<void()>> commands;
  const auto perhaps = [&](bool possible, std::initializer_list<std::function<void()>> more) {
    if (possible && dice_.one_in(2)) commands.insert(commands.end(), more);
  };
  perhaps(!tickets_, {[this] { set_lease(); }});
  perhaps(!tickets_, {[this] { set_nodes(any_nodes()); }});
  perhaps(!tickets_, {[this] { reserve_nodes(); }, [this] { unreserve_nodes(any_nodes()); }});
  perhaps(!tickets_, {[this] { backfill(); }});
  perhaps(!tickets_ && stage_.restores == Restores::never, {[this] { burn_or_free(); }});
  if (commands.empty() || dice_.one_in(2)) commands.emplace_back([this] { move(); });
  while (world_.now() < end) {
    console_.sleep(dice_.up_to(stage_.beat / 2));
    moving_ && !dice_.one_in(4) ? move() : commands[dice_.below(commands.size())]();
  }
}

void Operator::settle() {
  console_.sleep(stage_.network.latest());
  if (moving_) end_move(dice_.one_in(3));
  if (tickets_) return;
  unreserve_nodes(original_.nodes);
  set_nodes(original_.nodes);
  free_burnt_nodes();
}

/// Runs a command until it succeeds. While the faults last, it gives up after three tries at most.
bool Operator::attempt(const std::string& what, const Command& command) {
  std::string failure;
  for (std::uint64_t tries = stage_.calm ? 3 : 1 + dice_.below(3); tries > 0; --tries) {
    world_.note("operator", "runs {}", what);
    console_.notes.clear();
    if (!stage_.calm && dice_.one_in(4))
      console_.calls_left = dice_.below(dice_.one_in(2) ? 12 : 50);
    try {
      const Result<void> done = command();
      console_.calls_left.reset();
      if (done) return true;
      failure = done.error().message();
      world_.note("operator", "fails: {}", failure);
      if (tickets_ && done.error().code() == ErrorCode::counter_frozen) thaw(stage_, home());
    } catch (const Interruption&) {
      console_.calls_left.reset();
      world_.count(Tally::interruptions);
      world_.note("operator", "is interrupted");
    }
  }
  if (stage_.calm)
    throw Violation{"stuck", fmt::format("{} failed in the calm: {}", what, failure)};
  return false;
}

bool Operator::edit(const std::string& what, const Edit& change) {
  return attempt(what, [&]() -> Result<void> {
    Editor editor = TRY(Editor::open_settled(console_.access_to(home())));
    return change(editor);
  });
}

NodeRange Operator::any_nodes() {
  const NodeRange all = original_.nodes;
  const auto first = all.first + static_cast<std::uint32_t>(dice_.below(size_of(all)));
  return {first, first + static_cast<std::uint32_t>(dice_.below(all.last - first + 1))};
}

void Operator::set_lease() {
  // A floor has 30 s to spare, so only a much longer lease shows whether the floor covers it.
  const milliseconds lease = original_.lease + dice_.pick(std::array{0s, 0s, 1s, 90s, 90s});
  const milliseconds drift = dice_.pick(std::array{0ms, 100ms, 1000ms});
  stage_.longest_lease = std::max<Span>(stage_.longest_lease, lease);
  const auto set = [&](Editor& editor) { return reconfigure(editor, {lease, drift}); };
  if (edit(fmt::format("registry set --lease {}ms", lease.count()), set)) {
    world_.count(Tally::leases_changed);
  }
}

void Operator::set_nodes(NodeRange nodes) {
  take_back(nodes, world_.true_time() - clock_tolerance);
  const auto set = [&](Editor& editor) -> Result<void> {
    const NodeRange before = editor.space().nodes;
    TRY(reconfigure(editor, {.nodes = nodes, .patience = original_.lease}));
    for (const std::uint32_t node : nodes_in(before, nodes))
      lend(node, world_.true_time() + clock_tolerance / 2);
    return {};
  };
  if (edit("registry set --nodes " + describe(nodes), set)) world_.count(Tally::ranges_changed);
}

void Operator::reserve_nodes() {
  const NodeRange nodes = any_nodes();
  const auto take = [&](Editor& editor) -> Result<void> {
    const WallTime used = TRY(reserve(editor, nodes, {"outsider"}, original_.lease));
    for (const std::uint32_t node : nodes_in(nodes)) lend(node, used);
    return {};
  };
  if (edit("registry reserve --nodes " + describe(nodes), take)) world_.count(Tally::reservations);
}

void Operator::unreserve_nodes(NodeRange nodes) {
  const auto give = [&](Editor& editor) -> Result<void> {
    // The outsider has stopped, but its clock may have been ahead.
    for (const auto& [node, slot] : editor.slots()) {
      if (!contains(nodes, node) || !slot.reserved_by("")) continue;
      const bool owned = contains(editor.space().nodes, node);
      take_back({node, node}, world_.true_time() + (owned ? 1 : -1) * clock_tolerance);
    }
    TRY(unreserve(editor, {nodes, {}}));
    return {};
  };
  edit("registry unreserve --nodes " + describe(nodes), give);
}

/// Something outside the namespace now uses the node, and its grant must meet no worker's.
void Operator::lend(std::uint32_t node, WallTime from) {
  const auto warned = [](const std::string& note) { return note.starts_with("warning"); };
  if (lent_.contains(node) || std::ranges::any_of(console_.notes, warned)) return;
  const Layout& layout = original_.layout;
  if (outsiders_.empty()) outsiders_.push_back({"an outsider"});
  const Tick first = tick_from(layout, std::max(from, World::origin));
  lent_[node] = stage_.grants.open(outsiders_.front(), {node, first, end_tick(layout), {}});
}

void Operator::take_back(NodeRange nodes, WallTime until) {
  for (const std::uint32_t node : nodes_in(nodes)) {
    if (const auto entry = lent_.extract(node)) {
      stage_.grants.end(entry.mapped(), tick_at(original_.layout, until));
    }
  }
}

void Operator::backfill() {
  const Span age = dice_.up_to(dice_.one_in(2) ? stage_.beat * 2 : dice_.one_in(2) ? 5min : 3h);
  const WallTime start = world_.true_time() - std::chrono::floor<milliseconds>(age);
  const auto length = std::chrono::ceil<milliseconds>(dice_.up_to(age + stage_.beat * 2));
  const Tick from = tick_at(original_.layout, start);
  const Tick until = tick_at(original_.layout, start + length) + 1;
  attempt(
      fmt::format("backfill of the ticks {} until {}", from.count, until.count),
      [&]() -> Result<void> {
        const Access access = console_.access_to(home());
        const auto registry = TRY(access.connect());
        const std::uint32_t node = TRY(
            take_past_ticks(*registry, home().space().value(), from, until, {}, access.timeout));
        if (outsiders_.empty()) outsiders_.push_back({"an outsider"});
        stage_.grants.open(outsiders_.emplace_back(Actor{"a backfill"}), {node, from, until, {}});
        world_.count(Tally::backfills);
        return {};
      });
}

/// Every wrong clock of a run shows about the same time, so a later one meets the barred ticks.
void Operator::burn_or_free() {
  if (dice_.one_in(2)) return free_burnt_nodes();
  spawn_(wrong_by_ + dice_.up_to(stage_.beat) - world_.now());
}

void Operator::free_burnt_nodes() {
  edit("registry free", [&](Editor& editor) -> Result<void> {
    const Freed freed = TRY(free_nodes(editor, {}, {}));
    world_.count(Tally::nodes_freed, freed.slots.size());
    return {};
  });
}

void Operator::move() {
  if (moving_ && dice_.one_in(2)) return end_move(dice_.one_in(3));
  MoveRequest request{console_.access_to(home()), console_.access_to(*stage_.stores[1 - home_])};
  if (!tickets_ && dice_.one_in(3)) request.nodes = any_nodes();
  if (dice_.one_in(2)) request.tickets = 1 + dice_.below(200);
  request.patience = original_.lease;
  moving_ = true;
  const bool begun = attempt("registry move", [&]() -> Result<void> {
    if (TRY(begin_move(request)).state == Moved::State::moving) stage_.open_stores = {0, 1};
    return {};
  });
  if (!begun) return;
  world_.count(Tally::moves_begun);
  spawn_({});
  spawn_({});
}

void Operator::end_move(bool cancel) {
  MoveRequest request{console_.access_to(home()), console_.access_to(*stage_.stores[1 - home_])};
  request.force = stage_.calm;
  // Once one of the two commands has changed the old side's record, the other one is refused.
  const Namespace old_side = home().space().value();
  if (stage_.calm) cancel = !old_side.is_retired() && (cancel || old_side.moved_from);
  const bool ended =
      attempt(cancel ? "registry move --cancel" : "registry move --finish", [&]() -> Result<void> {
        const auto done = (cancel ? cancel_move : finish_move)(request);
        // That error tells the operator to cancel.
        cancel = cancel || (!done && done.error().code() == ErrorCode::namespace_missing);
        TRY(done);
        return {};
      });
  if (!ended) return;
  world_.count(cancel ? Tally::moves_cancelled : Tally::moves_finished);
  moving_ = false;
  if (!cancel) home_ = 1 - home_;
  stage_.open_stores = {home_};
  spawn_({});
}

}  // namespace oncely::sim
