// Workers that drive the production Lease and Word, in the place of the keeper and the minter.

#include "mint/word.hpp"
#include "protocol/lease.hpp"
#include "sim/service.hpp"

namespace oncely::sim {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

/// Clocks that are wrong by seconds pass the check, and can vouch for others that are worse by a
/// lease. The clocks that must not pass are wrong by an hour at the least.
constexpr auto furthest_mark = 15min;

Layout any_layout(Dice& dice) {
  // Long ticks and short sequences make overlapping grants show as repeats.
  static const std::array layouts{
      Layout(),
      Layout::parse("twitter").value(),
      Layout::parse("sonyflake").value(),
      Layout::parse("time:41,node:3,sequence:1,epoch=2024-01-01,tick=10ms").value(),
      Layout::parse("time:39,sequence:2,node:16,epoch=2014-09-01,tick=50ms").value(),
      Layout::parse("time:36,node:2,sequence:2,epoch=2024-01-01,tick=100ms").value(),
      Layout::parse("time:36,sequence:1,node:2,epoch=2024-01-01,tick=250ms").value(),
      Layout::parse("time:32,node:4,sequence:3,epoch=2024-01-01,tick=1s").value(),
  };
  return dice.pick(layouts);
}

struct Fleet {
  Namespace space;
  WallTime highest_mark = World::origin;  ///< Of all that were ever sent.
};

class SnowflakeWorker final : public Worker {
 public:
  SnowflakeWorker(Stage& stage, Host& host, std::string process_name, Fleet& fleet)
      : Worker(stage, host, std::move(process_name)),
        fleet_(fleet),
        layout_(fleet.space.layout),
        max_drift_(world_.dice.one_in(4) ? fleet.space.max_drift / 2 : fleet.space.max_drift),
        shape_(layout_, max_drift_),
        lease_(config()) {}

  [[nodiscard]] std::string trouble() const override {
    return lease_.status().trouble ? lease_.status().trouble->what() : "nothing";
  }

 private:
  struct Attempt {
    Word::View view;
    Now now;
    Run run;
  };

  [[nodiscard]] Store& store() const { return *stage_.stores.front(); }

  Lease::Config config() {
    const std::uint64_t first_probe = world_.dice.below(4);
    const Holder self{name, "sim", 1, "", {}, {}, {}};
    return {
        store().place(),   fleet_.space, fleet_.space.nodes, first_probe, max_drift_, true, self,
        world_.dice.next()};
  }

  void on_close() override {
    sealed_ = word_.seal(shape_);
    wake();
  }

  void on_wake() override {
    if (!begin_release()) step(Wake{});
  }

  bool begin_release() {
    if (!sealed_ || std::exchange(releasing_, true)) return false;
    step(*sealed_);
    return true;
  }

  void step(const Lease::Input& input) {
    Lease::Actions actions = lease_.step(input, host().now());
    if (actions.open) {
      world_.count(Tally::claims);
      word_.open(shape_, *actions.open);
      start_minting();
    }
    if (actions.extend) word_.extend(*actions.extend);
    if (const auto& grant = actions.open ? actions.open : actions.extend) {
      world_.note(name, "has node {}, ticks {} until {}", grant->node, grant->from.count,
                  grant->until.count);
      deadline_ = sent_ + Span(fleet_.space.lease) * 9 / 10;
      served_ = sent_in_calm_;
    }
    hear(actions.events, stage_.repeats_possible());
    if (std::holds_alternative<Stop>(actions.next) || begin_release()) return;
    if (const auto* sleep = std::get_if<Sleep>(&actions.next)) {
      sleep_until(sleep->until, lease_.status().trouble.has_value());
    } else if (auto* read = std::get_if<Read>(&actions.next)) {
      send(std::move(*read));
    } else {
      check_mark(std::get<Write>(actions.next));
      send(std::get<Write>(std::move(actions.next)));
    }
  }

  void send(Network::Request request) {
    sent_ = host().now().boot;
    sent_in_calm_ = stage_.calm;
    stage_.network.call(*this, store(), std::move(request), [this](Network::Reply reply) {
      std::visit([this](auto& result) { step(std::move(result)); }, reply);
    });
  }

  void check_mark(const Write& write) {
    const WallTime mark = start_of(layout_, Tick{mark_in(write)});
    fleet_.highest_mark = std::max(fleet_.highest_mark, mark);
    if (mark <= world_.true_time() + furthest_mark) return;
    throw Violation{"burnt node", fmt::format("{} asked for {} for the next {:.0f} s", name,
                                              write.key, seconds(mark - world_.true_time()))};
  }

  void look(std::size_t thread) override { attempts_[thread].view = word_.look(); }

  /// A look is three loads, and the grant may change after the first.
  void look_further(std::size_t thread) override {
    Word::View& view = attempts_[thread].view;
    const std::uint64_t first_load = view.word;
    view = word_.look();
    view.word = first_load;
  }

  bool plan(std::size_t thread, std::uint64_t want) override {
    Attempt& attempt = attempts_[thread];
    attempt.now = host().now();
    const Word::Plan plan = Word::plan(shape_, attempt.view, attempt.now, want);
    attempt.run = plan.run;
    switch (plan.refusal) {
      case Word::Refusal::none: return true;
      case Word::Refusal::closed: return false;
      case Word::Refusal::drift: return refused(Tally::past_drift, "the drift limit");
      case Word::Refusal::fenced: poke(); return refused(Tally::fenced, "the deadline");
      case Word::Refusal::past_grant: poke(); return refused(Tally::past_grant, "its grant's end");
    }
    return false;
  }

  void poke() {
    if (!lease_.status().trouble) wake();
  }

  bool refused(Tally tally, std::string_view limit) {
    world_.count(tally);
    world_.note(name, "is refused at {}", limit);
    return false;
  }

  bool commit(std::size_t thread) override {
    const Attempt& attempt = attempts_[thread];
    if (!word_.commit(attempt.view, attempt.run)) return false;
    ids_.resize(attempt.run.count);
    shape_.spell_out(attempt.run.first, ids_);
    world_.count(Tally::ids, ids_.size());
    world_.note(name, "mints {} on node {} from tick {}: {} to {}", ids_.size(),
                shape_.node(attempt.run.first), shape_.tick(attempt.run.first).count,
                ids_.front().value(), ids_.back().value());
    for (const Id id : ids_) record(id.value(), true);
    check_time(ids_.front(), attempt.now);
    check_time(ids_.back(), attempt.now);
    return true;
  }

  /// Against the thread's own reading of the clocks, after which it may have been paused.
  void check_time(Id id, Now now) const {
    if (now.boot >= deadline_) {
      throw Violation{"deadline",
                      fmt::format("{} minted {} {:.6f} s after its deadline", name, id.value(),
                                  seconds(std::chrono::floor<Span>(now.boot - deadline_)))};
    }
    const milliseconds ahead = layout_.decompose(id).time() - now.wall;
    if (ahead <= max_drift_ && ahead > -layout_.tick()) return;
    throw Violation{"drift", fmt::format("{} minted {}, which is {:+} ms from its clock", name,
                                         id.value(), ahead.count())};
  }

  Word word_;
  Fleet& fleet_;
  const Layout& layout_;
  milliseconds max_drift_;
  Shape shape_;
  Lease lease_;
  std::optional<Lease::Sealed> sealed_;
  bool releasing_ = false;
  std::array<Attempt, threads> attempts_{};
  std::vector<Id> ids_;

  BootTime sent_{};
  bool sent_in_calm_ = false;
  BootTime deadline_{};  // worked out here, not taken from the grant
};

class SnowflakeService final : public Service {
 public:
  explicit SnowflakeService(Stage& stage) : stage_(stage) {
    Dice& dice = stage.world.dice;
    Namespace& space = fleet_.space;
    space.identity = "sim";
    space.layout = any_layout(dice);
    const auto more_nodes = dice.pick(std::array{0U, 0U, 1U, 1U, 2U});
    space.nodes.first = dice.one_in(2) ? 0 : space.layout.max_node() - more_nodes;
    space.nodes.last = space.nodes.first + more_nodes;
    space.lease = std::chrono::floor<milliseconds>(stage.beat);
    space.max_drift = dice.pick(std::array{0ms, 100ms, 1000ms, 1000ms});
    if (dice.one_in(10)) space.not_before = World::origin + space.lease;
    stage.world.note("setup", "Snowflake");
    stage.stores.push_back(std::make_unique<Store>(stage.world, "registry", space));
  }

  /// A forked child finds its word zeroed, and starts like any other process.
  std::unique_ptr<Worker> spawn(Host& host, std::string name, const Worker* /*parent*/) override {
    return std::make_unique<SnowflakeWorker>(stage_, host, std::move(name), fleet_);
  }

  void follow_up(Store& /*store*/) override {}

  [[nodiscard]] Span time_to_serve(int workers) const override {
    const Namespace& space = fleet_.space;
    const Store& store = *stage_.stores.front();
    const WallTime now = stage_.world.true_time();
    WallTime all_free = std::max(fleet_.highest_mark, now);
    const Snapshot snapshot = store.read_as_of({}, store.writes());
    for (std::uint32_t node = space.nodes.first; node <= space.nodes.last; ++node) {
      const Tick mark = slot_in(snapshot, node, space, store.place())->mark;
      all_free = std::max(all_free, start_of(space.layout, mark));
    }
    return all_free - now + workers * (space.max_drift + 2 * space.layout.tick());
  }

 private:
  Stage& stage_;
  Fleet fleet_;
};

}  // namespace

std::unique_ptr<Service> snowflake_service(Stage& stage) {
  return std::make_unique<SnowflakeService>(stage);
}

}  // namespace oncely::sim
