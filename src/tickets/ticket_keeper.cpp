#include "tickets/ticket_keeper.hpp"

#include <fmt/core.h>

#include "diagnostics/invariant.hpp"
#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "os/entropy.hpp"
#include "time/times.hpp"

namespace oncely {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

Refill::Config refill_config(const TicketsConfig& config,
                             const TicketKeeper::Registries& registries) {
  Refill::Config refill{{},
                        config.counter,
                        config.options.block,
                        config.options.max_block,
                        os::random_number(),
                        os::random_token};
  for (std::size_t i = 0; i < registries.size(); ++i) {
    refill.locations.push_back(registries[i]->location());
    refill.instances.push_back(registries[i]->instances());
    const Refill::Pin* pin = config.pins[i].pin;
    refill.pins.push_back(pin != nullptr ? std::optional(*pin) : std::nullopt);
  }
  return refill;
}

}  // namespace

TicketKeeper::TicketKeeper(std::shared_ptr<TicketsConfig> config, Registries registries,
                           TicketWord& word)
    : config_(std::move(config)),
      word_(word),
      clock_(traits_of(config_->addresses.front().location).clock),
      registries_(std::move(registries)),
      refill_(refill_config(*config_, registries_)),
      last_tickets_(registries_.size()),
      thread_(clock_, registries_.front()->threads()),
      stock_(word) {}

/// Waits up to `limit` for `done`. Any trouble ends the wait early, except for a ceiling or an
/// outage that has lasted less than `outage_limit`.
Result<void> TicketKeeper::wait(Lock& lock, milliseconds outage_limit, milliseconds limit,
                                const std::function<bool()>& done) {
  const BootTime deadline = clock_.boot() + limit;
  while (!done()) {
    if (closed_) return closed_error();
    const auto& trouble = status_.trouble;
    const bool late = clock_.boot() >= deadline;
    const bool at_ceiling = trouble && trouble->code() == ErrorCode::not_ready;
    const bool short_outage = trouble && trouble->code() == ErrorCode::registry_unavailable &&
                              clock_.boot() < status_.trouble_since + outage_limit;
    if (trouble && (late || !(at_ceiling || short_outage))) return *trouble;
    if (late) {
      return Error(
          ErrorCode::registry_unavailable,
          fmt::format("got no block of counter \"{}\" within {}: the registry is slow or "
                      "locked, or too many generators compete for small blocks; wait longer, "
                      "or use larger blocks",
                      config_->counter, format_duration(limit)));
    }
    TRY(thread_.wait(lock, deadline, done, config_->options.cancelled));
  }
  return {};
}

Result<void> TicketKeeper::await_start() {
  Lock lock = thread_.lock();
  if (!closed_) thread_.start([this] { return take_turn(); });
  const milliseconds timeout = config_->options.registry_timeout;
  // The start waits out a short outage, such as an election. It allows two timeouts, because the
  // first round of the registries and then the first block may each take a whole one.
  return wait(lock, timeout / 2, 2 * timeout, [this] { return status_.usable; });
}

Block TicketKeeper::take_in_hand(Lock& lock, std::uint64_t want) noexcept {
  const bool asked = stock_.wants_block();
  const Block run = stock_.take(want);
  if (asked || !stock_.wants_block()) return run;
  thread_.poke();
  if (run.count > 0) thread_.catch_up(lock);
  return run;
}

Result<Block> TicketKeeper::take_or_refuse(std::uint64_t want) noexcept {
  Lock lock = thread_.lock();
  if (const Block run = take_in_hand(lock, want); run.count > 0) return run;
  ++refusals_;
  if (closed_) return closed_error();
  if (status_.trouble) return *status_.trouble;
  if (!keeps_stock()) {
    return Error::fixed(ErrorCode::not_ready,
                        "with a block of 1 no ticket is ever in hand; call next() or fill()");
  }
  return Error::fixed(ErrorCode::not_ready, "the next block of tickets is still being fetched")
      .with_retry_after(2ms);
}

Result<Block> TicketKeeper::take_or_wait(std::uint64_t want, milliseconds limit) {
  Lock lock = thread_.lock();
  if (!closed_) thread_.start([this] { return take_turn(); });
  if (const Block run = take_in_hand(lock, want); run.count > 0) return run;
  ++waits_;
  const auto waiter = waiters_.insert(waiters_.end(), {want, false, {}});
  thread_.poke();
  const auto waited = without_throwing(
      [&] { return wait(lock, limit, limit, [&] { return waiter->run.count > 0; }); });
  const Block run = waiter->run;
  waiters_.erase(waiter);
  if (run.count > 0) return run;
  ++refusals_;
  return waited.error();
}

TicketsStats TicketKeeper::stats() const {
  const Lock lock = thread_.lock();
  TicketsStats stats;
  stats.issued = word_.position() + issued_directly_;
  stats.in_hand = stock_.in_hand();
  stats.ready = stats.in_hand > 0 || (!closed_ && status_.usable && !status_.trouble);
  stats.blocks = status_.blocks;
  stats.block_size = status_.block_size;
  stats.waits = waits_;
  stats.refusals = refusals_;
  stats.registry_writes = status_.writes;
  stats.registry_failures = status_.failures;
  stats.trouble = status_.trouble;
  return stats;
}

bool TicketKeeper::close() noexcept {
  Lock lock = thread_.lock();
  if (!closed_.exchange(true)) closed_at_ = os::boot_now();
  stock_.close();
  thread_.poke();
  thread_.announce();
  return thread_.join(lock, closed_at_ + 3s);
}

std::optional<TicketKeeper::Turn> TicketKeeper::take_turn() noexcept {
  const auto outcome = without_throwing([this] { return drive(); });
  if (outcome && *outcome) return *outcome;
  registries_.clear();
  const Lock lock = thread_.lock();
  if (!outcome) status_.trouble = outcome.error();
  return std::nullopt;
}

/// Takes steps until the Refill sleeps or stops.
Result<std::optional<TicketKeeper::Turn>> TicketKeeper::drive() {
  // The first `actions` holds a Sleep, so a turn's first input is a Demand.
  for (Refill::Actions actions; !std::holds_alternative<Stop>(actions.next);) {
    const Refill::Input input = perform(actions);
    if (closed_) break;
    actions = refill_.step(input, clock_.now());
    apply(actions);
    if (const auto* sleep = std::get_if<Sleep>(&actions.next)) {
      const Lock lock = thread_.lock();
      const bool has_work = closed_ || (sleep->until == BootTime::max() && block_wanted());
      // It is not urgent, since a counter in constant demand would then keep out all claims.
      return std::optional(Turn{has_work ? BootTime() : sleep->until});
    }
  }
  return std::optional<Turn>();
}

Refill::Input TicketKeeper::perform(const Refill::Actions& actions) {
  if (std::holds_alternative<Sleep>(actions.next)) {
    const Lock lock = thread_.lock();
    return demand();
  }
  SharedRegistry& registry = *registries_[actions.registry];
  // Each registry gets a share of the timeout, so that one that hangs leaves time for the others.
  const Deadline deadline = Deadline(config_->options.registry_timeout, [this] {
                              return closed_.load();
                            }).share(registries_.size());
  if (const auto* read = std::get_if<Read>(&actions.next)) {
    return without_throwing([&] { return registry.read(*read, deadline); });
  }
  if (const auto* asked = std::get_if<BlockRequest>(&actions.next)) {
    // An instance that hangs must leave time for the next one too.
    const Deadline one = deadline.share(registry.instances() > 1 ? 2 : 1);
    BlockRequest request = *asked;
    request.envelope.wait = std::min(one.left(), Envelope::longest_wait);
    return without_throwing(
        [&] { return registry.ask(blocks_route, to_json(request), request.envelope.nonce, one); });
  }
  return without_throwing([&] { return registry.cas(std::get<Write>(actions.next), deadline); });
}

bool TicketKeeper::block_wanted() const noexcept {
  if (keeps_stock()) return stock_.wants_block();
  return std::any_of(waiters_.begin(), waiters_.end(),
                     [](const Waiter& waiter) { return waiter.run.count == 0; });
}

Refill::Demand TicketKeeper::demand() {
  std::uint64_t wanted = 0;
  for (Waiter& waiter : waiters_) {
    waiter.counted = true;
    if (waiter.run.count == 0) wanted += std::min(waiter.want, config_->options.max_block);
  }
  return {block_wanted() ? std::max<std::uint64_t>(wanted, 1) : 0, word_.position()};
}

void TicketKeeper::apply(const Refill::Actions& actions) {
  if (const auto& block = actions.block) {
    // Each block from a registry lies above the one before it. The service is the exception, since
    // its instances can be on the two sides of a move.
    std::uint64_t& last_ticket = last_tickets_[actions.registry];
    INVARIANT(block->first > last_ticket ||
              traits_of(config_->addresses[actions.registry].location).service);
    last_ticket = block->at(block->count - 1);
  }
  for (std::size_t i = 0; i < registries_.size(); ++i) {
    auto& shared = config_->pins[i].pin;
    if (const auto& pin = refill_.pin(i); pin && shared == nullptr) shared = new Refill::Pin(*pin);
  }
  // Events go out before the status, so that `open` returns only after its warnings are delivered.
  for (const Event& event : actions.events) {
    if (!closed_) deliver(config_->options.on_event, event);
  }
  const Lock lock = thread_.lock();
  status_ = refill_.status();
  if (actions.block && !closed_) serve(*actions.block);
  if (!std::holds_alternative<Write>(actions.next)) thread_.announce();
}

void TicketKeeper::serve(Block block) {
  if (keeps_stock()) stock_.add(block);
  for (Waiter& waiter : waiters_) {
    if (waiter.run.count > 0) continue;
    if (keeps_stock()) {
      waiter.run = stock_.take(waiter.want);
    } else if (waiter.counted) {
      // Serve only callers who came before the block was asked for. A later caller could otherwise
      // get a ticket below one that another process gave out before that caller came.
      waiter.run = {block.first, block.stride, std::min(waiter.want, block.count)};
      block = {block.at(waiter.run.count), block.stride, block.count - waiter.run.count};
      issued_directly_ += waiter.run.count;
    }
  }
}

}  // namespace oncely
