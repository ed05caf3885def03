// Workers that drive the production Refill, TicketStock and TicketWord, in the keeper's place.

#include "sim/tickets.hpp"

#include "admin/counters.hpp"
#include "protocol/refill.hpp"
#include "sim/service.hpp"
#include "tickets/ticket_word.hpp"

namespace oncely::sim {
namespace {

using namespace std::chrono_literals;

const std::string counter_name = "orders";

struct Counters {
  Refill::Config config;
  std::uint64_t start = 1;
  std::optional<Ceiling> ceiling;
};

class TicketWorker final : public Worker {
 public:
  TicketWorker(Stage& stage, Host& host, std::string process_name, Counters& counters,
               const TicketWorker* parent)
      : Worker(stage, host, std::move(process_name)),
        counters_(counters),
        own_store_(parent != nullptr ? parent->own_store_ : &stage.store_for_worker()),
        space_(parent != nullptr ? parent->space_ : own_store_->space().value()),
        client_(parent != nullptr ? parent->client_ : stage.next_is_client()),
        refill_(config(parent)) {
    start_minting();
  }

  [[nodiscard]] bool belongs_to(const Store& store) const override {
    // A stale read can pin a worker to the namespace that a move has replaced.
    const auto& pin = refill_.pin(0);
    return (pin && !client_ ? pin->identity : space_.identity) == store.space()->identity;
  }

  [[nodiscard]] std::string trouble() const override {
    return refill_.status().trouble ? refill_.status().trouble->what() : "nothing";
  }

 private:
  struct Attempt {
    TicketWord::View view;
    Block run;
    std::uint64_t want = 0;
  };

  Refill::Config config(const TicketWorker* parent) {
    Refill::Config config = counters_.config;
    if (stage_.operated) config.locations = {own_store_->location()};
    if (client_) config.instances.assign(config.locations.size(), world_.dice.one_in(2) ? 1 : 2);
    config.seed = world_.dice.next();
    config.fresh_token = world_.kernel();
    for (std::size_t i = 0; parent != nullptr && i < config.locations.size(); ++i) {
      config.pins.push_back(parent->refill_.pin(i));
    }
    return config;
  }

  void on_close() override { stock_.close(); }

  void on_wake() override {
    step(Refill::Demand{stock_.wants_block() ? 1U : 0U, word_.position()});
  }

  void step(const Refill::Input& input) {
    if (!running()) return;
    Refill::Actions actions = refill_.step(input, host().now());
    if (actions.block) {
      world_.count(Tally::blocks);
      stock_.add(*actions.block);
      served_ = sent_in_calm_;
    }
    // Until `counter raise`, a recovered counter is still below what its generators have seen.
    // A stale read may come from before a move created the counter.
    hear(actions.events, stage_.restores != Restores::never || stage_.operated);
    const auto& trouble = refill_.status().trouble;
    if (trouble && trouble->code() == ErrorCode::not_ready) world_.count(Tally::ceilings_met);
    // The operator may be needed again: one loss can be recorded twice, and a generator freezes a
    // counter that it sees go back.
    if (stage_.calm && trouble && trouble->code() == ErrorCode::counter_frozen &&
        stage_.restores != Restores::never) {
      for (const auto& store : stage_.stores) thaw(stage_, *store);
    }
    if (stage_.calm && trouble && trouble->code() == ErrorCode::exhausted &&
        stage_.highest_ticket > Counter::largest_ticket - 10) {
      return close();
    }
    if (const auto* sleep = std::get_if<Sleep>(&actions.next)) {
      awaits_demand_ = sleep->until == BootTime::max();
      if (!awaits_demand_) sleep_until(sleep->until, trouble.has_value());
      ask_for_block();
    } else if (auto* read = std::get_if<Read>(&actions.next)) {
      send(actions.registry, std::move(*read));
    } else if (auto* write = std::get_if<Write>(&actions.next)) {
      stage_.highest_ticket = std::max(stage_.highest_ticket, mark_in(*write));
      send(actions.registry, std::move(*write));
    } else if (auto* request = std::get_if<BlockRequest>(&actions.next)) {
      ask(actions.registry, std::move(*request));
    }
  }

  void ask(std::size_t registry, BlockRequest request) {
    sent_in_calm_ = stage_.calm;
    request.envelope.wait = std::chrono::ceil<std::chrono::milliseconds>(stage_.beat / 3);
    stage_.instances.ask({*this, store_at(registry), space_, std::move(request),
                          [this](Result<ServiceReply> reply) { step(std::move(reply)); },
                          [this](const Write& write) {
                            stage_.highest_ticket = std::max(stage_.highest_ticket, mark_in(write));
                          },
                          [this](const std::vector<Event>& events) {
                            hear(events, stage_.restores != Restores::never || stage_.operated);
                          }});
  }

  Store& store_at(std::size_t registry) {
    return stage_.operated ? *own_store_ : *stage_.stores[registry];
  }

  void ask_for_block() {
    if (stock_.wants_block() && std::exchange(awaits_demand_, false)) {
      sleep_until(host().now().boot, false);
    }
  }

  void send(std::size_t registry, Network::Request request) {
    sent_in_calm_ = stage_.calm;
    stage_.network.call(*this, store_at(registry), std::move(request),
                        [this](Network::Reply reply) {
                          std::visit([this](auto& result) { step(std::move(result)); }, reply);
                        });
  }

  void look(std::size_t thread) override { attempts_[thread].view = word_.look(); }

  /// `TicketWord::look` makes four loads. This repeats the later ones, because the block may change
  /// after the first or the second.
  void look_further(std::size_t thread) override {
    TicketWord::View& view = attempts_[thread].view;
    const TicketWord::View early = std::exchange(view, word_.look());
    view.position = early.position;
    if (world_.dice.one_in(2)) view.limit = early.limit;
  }

  bool plan(std::size_t thread, std::uint64_t want) override {
    Attempt& attempt = attempts_[thread];
    // In the calm, the worker must use up its stock to show that it gets another block.
    attempt.want = stage_.calm ? counters_.config.max_block : want;
    attempt.run = TicketWord::plan(attempt.view, attempt.want);
    return attempt.run.count > 0 || stock_.in_hand() > 0;
  }

  bool commit(std::size_t thread) override {
    auto& [view, run, want] = attempts_[thread];
    if (run.count == 0) {
      run = stock_.take(want);
      ask_for_block();
    } else if (!word_.commit(view, run)) {
      return false;
    }
    if (run.count == 0) return false;
    world_.count(Tally::tickets, run.count);
    world_.note(name, "takes {} tickets: {} to {}", run.count, run.first, run.at(run.count - 1));
    if (run.first < counters_.start) {
      throw Violation{"range", fmt::format("{} took {}, below the start", name, run.first)};
    }
    // Two registries count independently, so tickets may fall at a failover.
    const bool must_rise = counters_.config.locations.size() == 1 && !stage_.repeats_possible();
    for (std::uint64_t i = 0; i < run.count; ++i) record(run.at(i), must_rise);
    return true;
  }

  TicketWord word_;
  TicketStock stock_{word_};
  Counters& counters_;
  Store* own_store_;  // In an operated run, the worker uses only this store.
  Namespace space_;
  bool client_;
  Refill refill_;
  std::array<Attempt, threads> attempts_{};
  bool awaits_demand_ = false;
  bool sent_in_calm_ = false;
};

class TicketService final : public Service {
 public:
  explicit TicketService(Stage& stage) : stage_(stage) {
    Dice& dice = stage.world.dice;
    Refill::Config& config = counters_.config;
    config.counter = counter_name;
    config.block = dice.pick(std::array{1U, 2U, 7U, 20U});
    config.max_block = config.block * dice.pick(std::array{1U, 8U});
    if (dice.one_in(10) && !stage.operated)
      counters_.start = Counter::largest_ticket - 20 - dice.below(200);
    stage.highest_ticket = counters_.start;
    if (counters_.start == 1 && dice.one_in(stage.restores == Restores::never ? 8 : 2)) {
      counters_.ceiling = {dice.pick(std::array{2U, 20U, 1000U}), 0, World::origin};
    }
    stage.world.note("setup", "tickets, in blocks of {} to {}", config.block, config.max_block);

    const std::uint64_t registries = stage.operated ? 1 : dice.pick(std::array{1U, 1U, 2U, 3U});
    Counter counter{"sim", counters_.start - 1, counters_.start, registries + dice.below(2)};
    counter.ceiling = counters_.ceiling;
    for (counter.offset = 1; counter.offset <= registries; ++counter.offset) {
      const Namespace space{counter.identity, Layout(), {0, 0}, 30s, 1s, {}};
      const std::string name = fmt::format("registry-{}", counter.offset);
      Store& store = *stage.stores.emplace_back(
          std::make_unique<Store>(stage.world, name, space, stage.restores == Restores::shown));
      store.apply({counter_key(counter_name), {}, encode(counter)});
      config.locations.push_back(store.location());
    }
  }

  std::unique_ptr<Worker> spawn(Host& host, std::string name, const Worker* parent) override {
    return std::make_unique<TicketWorker>(stage_, host, std::move(name), counters_,
                                          dynamic_cast<const TicketWorker*>(parent));
  }

  void follow_up(Store& store) override {
    if (!counters_.ceiling) thaw(stage_, store);
  }

  /// With a ceiling, the workers wait after a jump, and then for the ceiling to allow a few blocks
  /// each.
  [[nodiscard]] Span time_to_serve(int workers) const override {
    if (!counters_.ceiling) return stage_.beat * 4;
    const auto tickets = static_cast<std::uint64_t>(workers) * 3 * counters_.config.max_block;
    return stage_.beat * 4 + 30s + std::chrono::seconds(tickets / counters_.ceiling->rate + 1);
  }

 private:
  Stage& stage_;
  Counters counters_;
};

}  // namespace

void thaw(Stage& stage, Store& store) {
  const Snapshot records = store.read_as_of({}, store.writes());
  const auto space = namespace_in(records, store.location());
  const auto counter =
      space ? counter_in(records, counter_name, *space, store.location()) : space.error();
  if (!counter || (counter->limit && space->moved_from))
    return;  // Only the move can mend such a counter.
  const std::uint64_t jump = counter->ceiling ? 10'000'000 : 0;
  const std::uint64_t highest = std::max(stage.highest_ticket, counter->mark);
  const std::uint64_t to = std::min(highest + 1 + jump, Counter::largest_ticket);
  stage.world.note("operator", "runs counter raise --to {}", to);
  raise_counter(store, counter_name, to, 1h).value();
  stage.highest_ticket = to;
}

std::unique_ptr<Service> ticket_service(Stage& stage) {
  return std::make_unique<TicketService>(stage);
}

}  // namespace oncely::sim
