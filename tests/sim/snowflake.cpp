// Workers that drive the production Word and a Lease or a ClientLease, in the place of the keeper
// and the minter.

#include <cstring>

#include "os/cached_clock.hpp"
#include "protocol/client_lease.hpp"
#include "protocol/lease.hpp"
#include "sim/fleet.hpp"
#include "sim/service.hpp"
#include "snowflake/word.hpp"

namespace oncely::sim {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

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

class SnowflakeWorker final : public Worker {
 public:
  SnowflakeWorker(Stage& stage, Host& host, std::string process_name, Fleet& fleet)
      : Worker(stage, host, std::move(process_name)),
        fleet_(fleet),
        layout_(fleet.space.layout),
        store_(stage.store_for_worker()),
        unchecked_(host.unchecked),
        own_drift_(world_.dice.one_in(4) ? std::optional(fleet.space.max_drift / 2) : std::nullopt),
        format_(layout_),
        lease_(config()) {
    if (unchecked_ || !stage.next_is_client()) return;
    const Holder self{"", "sim", 1, name, {}, {}, {}};
    client_.emplace(ClientLease::Config{store_.location(), layout_, "", self, own_drift_, 5s,
                                        1 + static_cast<int>(world_.dice.below(2)),
                                        world_.dice.next(), world_.kernel()});
  }

  /// A snapshot of `original`. Its minting threads are between two calls.
  SnowflakeWorker(const SnowflakeWorker& original, Host& host, std::string process_name, bool early)
      : Worker(original.stage_, host, std::move(process_name)),
        fleet_(original.fleet_),
        layout_(original.layout_),
        store_(original.store_),
        unchecked_(original.unchecked_),
        own_drift_(original.own_drift_),
        max_drift_(original.max_drift_),
        format_(original.format_),
        lease_(original.lease_),
        client_(original.client_),
        asked_(original.asked_),
        grant_(original.grant_),
        unanswered_(original.unanswered_),
        resumed_(true),
        sent_(original.sent_),
        deadline_(original.deadline_) {
    std::memcpy(static_cast<void*>(&word_), static_cast<const void*>(&original.word_),
                sizeof word_);
    fleet_.has_twins = true;
    if (!grant_) return;
    if (early) {
      // The original may get the acknowledgement of a write that both twins have made, so they may
      // share the ticks up to that write's mark.
      const auto* write = unanswered_ ? std::get_if<Write>(&*unanswered_) : nullptr;
      stage_.grants.share(grant_->node, std::max(grant_->until, Tick{write ? mark_in(*write) : 0}));
    }
    grant_number_ = stage_.grants.open(*this, {grant_->node, grant_->until, grant_->until, {}});
    start_minting();
  }

  [[nodiscard]] WallTime grant_end() const {
    return grant_ ? start_of(layout_, grant_->until) : World::origin;
  }

  [[nodiscard]] bool belongs_to(const Store& store) const override {
    return lease_.space().identity == store.space()->identity;
  }
  [[nodiscard]] WallTime granted_until() const override {
    return grant_ && grant_->until > grant_->from ? grant_end() : World::origin;
  }
  [[nodiscard]] bool unchecked() const override { return unchecked_; }

  [[nodiscard]] std::string trouble() const override {
    return status().trouble ? status().trouble->what() : "nothing";
  }

 private:
  struct Attempt {
    Word::View view;
    BootTime looked;
    Now now;
    Run run;
    std::optional<detail::RestOfTick>
        rest;  ///< What follows its last commit, while `now` is not replaced.
    bool by_shortcut = false;
  };

  [[nodiscard]] const Lease::Status& status() const {
    return client_ ? client_->status() : lease_.status();
  }

  Lease::Config config() {
    const std::uint64_t first_probe = world_.dice.below(4);
    // Like a forked child, a worker may start with settings that have changed since they were read.
    const Namespace stored = store_.space().value();
    const bool outdated =
        stage_.operated && stored.identity == fleet_.space.identity && world_.dice.one_in(2);
    return {
        store_.location(), outdated ? fleet_.space : stored, first_probe,        own_drift_,
        !unchecked_,       {"", "sim", 1, name, {}, {}, {}}, world_.dice.next(), world_.kernel()};
  }

  void on_close() override {
    sealed_ = word_.seal(format_);
    if (grant_) stage_.grants.end(grant_number_, sealed_->first_unused);
    wake();
  }

  void on_wake() override {
    if (std::exchange(resumed_, false) && (unanswered_ || asked_)) return resume_call();
    if (begin_release()) return;
    client_ ? step_client(Wake{}) : step(Wake{});
  }

  /// Continues the call that was under way at the snapshot. Either the request had not gone out yet
  /// and is sent now, or it had and its connection is dead.
  void resume_call() {
    const Error broken = Error::fixed(ErrorCode::registry_unavailable, "the connection is dead");
    if (world_.dice.one_in(2)) return asked_ ? ask(*asked_) : call(*unanswered_);
    if (asked_) return step_client(Result<ServiceReply>(broken));
    step(std::holds_alternative<Read>(*unanswered_) ? Lease::Input(Result<Snapshot>(broken))
                                                    : Lease::Input(Result<Written>(broken)));
  }

  bool begin_release() {
    if (!sealed_ || std::exchange(releasing_, true)) return false;
    client_ ? step_client(*sealed_) : step(*sealed_);
    return true;
  }

  void step(const Lease::Input& input) {
    unanswered_.reset();
    Lease::Actions actions = lease_.step(input, host().now());
    // Only an acknowledged write moves the deadline. A read can only fence the worker.
    if (apply(actions.open, actions.extend) && std::holds_alternative<Result<Written>>(input)) {
      note_terms(lease_.space().lease, lease_.space().max_drift);
    }
    for (const Event& event : actions.events) {
      if (event.message.find("a copy of this process") == std::string::npos) continue;
      if (!fleet_.has_twins && stage_.restores == Restores::never) {
        throw Violation{"false alarm", name + " says: " + event.message};
      }
      world_.count(Tally::twins_noticed);
      fenced_at_ = host().now().boot;
    }
    // A later move may replace a retired namespace, and a stale read may come from before a move.
    const auto& trouble = lease_.status().trouble;
    const bool replaced = stage_.operated && trouble &&
                          (trouble->code() == ErrorCode::namespace_mismatch ||
                           trouble->code() == ErrorCode::namespace_missing);
    hear(actions.events, stage_.repeats_possible() || stage_.early_twins || replaced);
    if (std::holds_alternative<Stop>(actions.next) || begin_release()) return;
    if (const auto* sleep = std::get_if<Sleep>(&actions.next)) {
      sleep_until(sleep->until, lease_.status().trouble.has_value());
    } else if (auto* read = std::get_if<Read>(&actions.next)) {
      send(std::move(*read));
    } else {
      if (!unchecked_) fleet_.check_mark(*this, std::get<Write>(actions.next));
      fleet_.check_vote(*this, std::get<Write>(actions.next), host().error());
      send(std::get<Write>(std::move(actions.next)));
    }
  }

  void step_client(const ClientLease::Input& input) {
    asked_.reset();
    ClientLease::Actions actions =
        client_->step(input, host().now(), format_.first_unused(word_.last()));
    for (const Event& event : actions.events) world_.note(name, "says: {}", event.message);
    const auto* reply = std::get_if<Result<ServiceReply>>(&input);
    if (apply(actions.open, actions.extend) && reply != nullptr && (*reply)->grant) {
      // An operator may have changed the drift, so there the reply is the only source of it.
      const auto drift = layout_.tick() * static_cast<std::int64_t>((*reply)->grant->drift_ticks);
      note_terms(std::chrono::ceil<milliseconds>(stage_.longest_lease),
                 stage_.operated ? drift : fleet_.space.max_drift);
    }
    if (std::holds_alternative<Stop>(actions.next) || begin_release()) return;
    if (const auto* sleep = std::get_if<Sleep>(&actions.next)) {
      return sleep_until(sleep->until, status().trouble.has_value());
    }
    sent_ = host().now().boot;
    sent_in_calm_ = stage_.calm;
    ask(asked_.emplace(std::get<GrantRequest>(actions.next)));
  }

  void ask(const GrantRequest& request) {
    const Span error = request.self.clock - world_.true_time();
    stage_.instances.ask(
        {*this, store_, lease_.space(), request,
         [this](Result<ServiceReply> reply) { step_client(std::move(reply)); },
         [this, error](const Write& write) {
           fleet_.check_mark(*this, write);
           fleet_.check_vote(*this, write, error);
         },
         [this](const std::vector<Event>& events) {
           // A move can make the namespace look replaced, but must never look like a loss.
           const auto tells_of_loss = [](const Event& event) {
             return event.message.find("lost acknowledged writes") != std::string::npos;
           };
           hear(events, stage_.repeats_possible() || stage_.early_twins ||
                            (stage_.operated && std::ranges::none_of(events, tells_of_loss)));
         }});
  }

  /// Returns whether there was a grant to apply.
  bool apply(const std::optional<Grant>& open, const std::optional<Grant>& extend) {
    if (open) {
      world_.count(Tally::claims);
      word_.open(format_, *open);
      start_minting();
    }
    if (extend) word_.extend(*extend);
    const auto& grant = open ? open : extend;
    if (!grant) return false;
    world_.note(name, "has node {}, ticks {} until {}", grant->node, grant->from.count,
                grant->until.count);
    note_grant(*grant, open.has_value());
    return true;
  }

  void note_terms(milliseconds lease, milliseconds max_drift) {
    deadline_ = std::max(stage_.operated ? deadline_ : BootTime(), sent_ + Span(lease) * 9 / 10);
    max_drift_ = std::max(max_drift_, std::min(own_drift_.value_or(1h), max_drift));
    served_ = sent_in_calm_;
  }

  void note_grant(const Grant& grant, bool opens) {
    if (sealed_) return;
    grant_ = grant;
    if (opens) {
      grant_number_ = stage_.grants.open(*this, grant);
      fenced_at_ = BootTime::max();
    } else {
      stage_.grants.extend(grant_number_, grant.until);
    }
  }

  void send(Network::Request request) {
    sent_ = host().now().boot;
    sent_in_calm_ = stage_.calm;
    call(unanswered_.emplace(std::move(request)));
  }

  void call(const Network::Request& request) {
    stage_.network.call(*this, store_, request, [this](Network::Reply reply) {
      std::visit([this](auto& result) { step(std::move(result)); }, reply);
    });
  }

  void look(std::size_t thread) override { attempts_[thread].view = word_.look(); }

  /// `Word::look` makes three loads. This repeats the last two, because the grant may change after
  /// the first.
  void look_further(std::size_t thread) override {
    Word::View& view = attempts_[thread].view;
    const std::uint64_t first_load = view.word;
    view = word_.look();
    view.word = first_load;
    attempts_[thread].looked = host().now().boot;
  }

  bool plan(std::size_t thread, std::uint64_t want) override {
    Attempt& attempt = attempts_[thread];
    // The second thread has `cached_clock`, and keeps each reading for as long as any can live.
    const Now now = host().now();
    if (thread == 0 || now.boot >= attempt.now.boot) {
      attempt.now = {now.wall, thread == 0 ? now.boot : now.boot + os::CachedClock::longest_life};
      attempt.rest.reset();
    }
    const Word::View& view = attempt.view;
    attempt.by_shortcut = attempt.rest && attempt.rest->holds(view.word);
    const Word::Plan plan = attempt.by_shortcut ? Word::Plan{{view.word, 1}}
                                                : Word::plan(format_, view, attempt.now, want);
    attempt.run = plan.run;
    if (plan.run.count > 0 && attempt.looked > fenced_at_) {
      throw Violation{"fence", name + " mints on after it has seen a twin's write"};
    }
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
    if (!status().trouble) wake();
  }

  bool refused(Tally tally, std::string_view limit) {
    world_.count(tally);
    world_.note(name, "is refused at {}", limit);
    return false;
  }

  bool commit(std::size_t thread) override {
    Attempt& attempt = attempts_[thread];
    ids_.resize(attempt.run.count);
    if (attempt.by_shortcut) {
      const detail::RestOfTick& rest = attempt.rest.value();
      if (!rest.commit(*rest.word, attempt.run.first, ids_.front())) return false;
      world_.count(Tally::shortcuts);
    } else {
      if (!word_.commit(attempt.view, attempt.run)) return false;
      format_.spell_out(attempt.run.first, ids_);
      attempt.rest = word_.rest_after(format_, attempt.view, attempt.run);
    }
    world_.count(Tally::ids, ids_.size());
    world_.note(name, "mints {} on node {} from tick {}: {} to {}", ids_.size(),
                format_.node(attempt.run.first), format_.tick(attempt.run.first).count,
                ids_.front().value(), ids_.back().value());
    const Tick shared_until = stage_.grants.shared_until(format_.node(attempt.run.first));
    for (std::size_t i = 0; i < ids_.size(); ++i) {
      record(ids_[i].value(), true, format_.tick(attempt.run.first + i) < shared_until);
    }
    check_time(ids_.front(), attempt.now);
    check_time(ids_.back(), attempt.now);
    return true;
  }

  /// Checks an ID against the thread's own reading of the clocks, because the thread may have been
  /// paused since then.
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
  Store& store_;
  bool unchecked_;
  std::optional<milliseconds> own_drift_;
  milliseconds max_drift_{};  // The largest drift that any of its grants has allowed.
  WordFormat format_;
  Lease lease_;  // A client uses it only for the namespace that the service knows.
  std::optional<ClientLease> client_;
  std::optional<GrantRequest> asked_;
  std::optional<Grant> grant_;
  std::size_t grant_number_ = 0;
  std::optional<Network::Request> unanswered_;
  bool resumed_ = false;  // Whether this is a snapshot whose background thread has not run yet.
  std::optional<Lease::Sealed> sealed_;
  bool releasing_ = false;
  std::array<Attempt, threads> attempts_{};
  std::vector<Id> ids_;

  BootTime sent_{};
  bool sent_in_calm_ = false;
  BootTime deadline_{};  // This is worked out here, so that a wrong deadline in the grant shows.
  BootTime fenced_at_ = BootTime::max();
};

class SnowflakeService final : public Service {
 public:
  explicit SnowflakeService(Stage& stage) : stage_(stage) {
    Dice& dice = stage.world.dice;
    Namespace& space = fleet_.space;
    space.identity = "sim";
    space.layout = any_layout(dice);
    const auto more_nodes = stage.operated ? 3U : dice.pick(std::array{0U, 0U, 1U, 1U, 2U});
    space.nodes.first = dice.one_in(2) ? 0 : space.layout.max_node() - more_nodes;
    space.nodes.last = space.nodes.first + more_nodes;
    space.lease = std::chrono::floor<milliseconds>(stage.beat);
    space.max_drift = dice.pick(std::array{0ms, 100ms, 1000ms, 1000ms});
    if (dice.one_in(10)) space.not_before = World::origin + space.lease;
    stage.world.note("setup", "Snowflake");
    stage.stores.push_back(
        std::make_unique<Store>(stage.world, "registry", space, stage.restores == Restores::shown));
  }

  /// A forked child finds its word zeroed, and starts like any other process.
  std::unique_ptr<Worker> spawn(Host& host, std::string name, const Worker* /*parent*/) override {
    return std::make_unique<SnowflakeWorker>(stage_, host, std::move(name), fleet_);
  }

  [[nodiscard]] Span grant_left(const Worker& worker) const override {
    const WallTime end = dynamic_cast<const SnowflakeWorker&>(worker).grant_end();
    return std::max<Span>(end - stage_.world.true_time(), 0s);
  }

  std::unique_ptr<Worker> copy(const Worker& worker, Host& host, const std::string& name,
                               bool early) override {
    return std::make_unique<SnowflakeWorker>(dynamic_cast<const SnowflakeWorker&>(worker), host,
                                             name, early);
  }

  void finish() const override {
    const auto& overlap = stage_.grants.overlap();
    if (overlap && !stage_.repeats_possible()) throw Violation(*overlap);
  }

  void follow_up(Store& /*store*/) override {}

  [[nodiscard]] Span time_to_serve(int workers) const override {
    const Store& store = *stage_.stores[stage_.open_stores.front()];
    const Namespace space = store.space().value();
    const WallTime now = stage_.world.true_time();
    WallTime all_free = std::max(fleet_.highest_mark, now);
    const Snapshot snapshot = store.read_as_of({}, store.writes());
    for (std::uint32_t node = space.nodes.first; node <= space.nodes.last; ++node) {
      const Tick mark = slot_in(snapshot, node, space, store.location())->mark;
      const WallTime end = start_of(space.layout, mark);
      if (end > now + Fleet::furthest_mark)
        throw Violation{"burnt node", slot_key(node) + " was not freed"};
      all_free = std::max(all_free, end);
    }
    // A loss may be noticed only now, and a node is free only once the registry's clock says so.
    const bool losses = stage_.restores != Restores::never || stage_.early_twins;
    const Span floor = losses ? longest_floor_wait(space, {}) + space.lease : 0ms;
    const Span leases = stage_.operated ? 2 * stage_.longest_lease : 0us;
    return all_free - now + floor + leases + workers * (space.max_drift + 2 * space.layout.tick());
  }

 private:
  Stage& stage_;
  Fleet fleet_{stage_};
};

}  // namespace

std::unique_ptr<Service> snowflake_service(Stage& stage) {
  return std::make_unique<SnowflakeService>(stage);
}

}  // namespace oncely::sim
