#include "snowflake/keeper.hpp"

#include <fmt/core.h>

#include "diagnostics/invariant.hpp"
#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "os/fork.hpp"
#include "time/times.hpp"

namespace oncely {
namespace {

using namespace std::chrono_literals;

constexpr auto closing_time = 3s;

bool may_pass(const Error& error) {
  return error.code() == ErrorCode::registry_unavailable || error.code() == ErrorCode::no_free_node;
}

Error refusal_for(const Lease::Status& lease, BootTime now) {
  const Error& trouble = lease.trouble.value();
  // An outage becomes `lease_expired`. Other causes keep their code, as waiting may not mend them.
  const bool outage = trouble.code() == ErrorCode::registry_unavailable;
  const Error refusal(
      outage ? ErrorCode::lease_expired : trouble.code(),
      fmt::format("minting is paused until the lease can be renewed: {}", trouble.message()));
  const bool at_floor = trouble.retry_after() && lease.floor_passes > now;
  return at_floor ? refusal.with_retry_after(*trouble.retry_after()) : refusal;
}

}  // namespace

Keeper::Keeper(const SnowflakeConfig& config, std::shared_ptr<SharedRegistry> registry,
               const WordFormat& format, Word& word, std::uint64_t parents_word)
    : config_(config),
      format_(format),
      word_(word),
      parents_word_(parents_word),
      clock_(config.clock()),
      created_(clock_.boot()),
      cached_clock_(config.options.cached_clock && !clock_.manual ? os::CachedClock::open()
                                                                  : nullptr),
      registry_(std::move(registry)),
      thread_(clock_, registry_->threads()) {}

void Keeper::start() {
  const auto lock = thread_.lock();
  if (!sealed_) thread_.start([this] { return take_turn(); });
}

Result<void> Keeper::await_first_node(const std::function<bool()>& cancelled) {
  auto lock = thread_.lock();
  const auto claimed = [this] { return status_.lease.claims > 0; };
  while (!claimed()) {
    // The start timeout bounds the wait for a free node. The first attempt is allowed to finish.
    const BootTime timeout = start_deadline();
    if (sealed_) return closed_error();
    const auto& trouble = status_.lease.trouble;
    if (trouble && (!may_pass(*trouble) || status_.lease.too_many_nodes)) return *trouble;
    const BootTime deadline = trouble ? timeout : timeout + config_.options.registry_timeout;
    if (clock_.boot() >= deadline) {
      return Error(
          trouble ? trouble->code() : ErrorCode::registry_unavailable,
          fmt::format(
              "got no node within {} (start-timeout): {}",
              format_duration(std::chrono::floor<std::chrono::milliseconds>(timeout - created_)),
              trouble ? trouble->what() : config_.address.location.registry + " is slow"));
    }
    TRY(thread_.wait(lock, deadline, claimed, cancelled));
  }
  return {};
}

/// While a claim waits for the floor, the default timeout counts from when the floor passes.
/// Repeated losses could put that off for ever, so the extension is at most three floor distances.
BootTime Keeper::start_deadline() const {
  const auto& floor_passes = status_.lease.floor_passes;
  if (config_.options.start_timeout || !floor_passes) return created_ + config_.start_timeout;
  return std::min(*floor_passes, created_ + 3 * status_.lease.floor_distance) +
         config_.start_timeout;
}

void Keeper::poke() noexcept {
  const auto lock = thread_.lock();
  thread_.poke();
}

Keeper::Status Keeper::status() const noexcept {
  const auto lock = thread_.lock();
  return status_;
}

void Keeper::start_closing() noexcept {
  const auto lock = thread_.lock();
  if (sealed_) return;
  sealed_ = word_.seal(format_);
  give_up_at_ = os::boot_now() + release_time;
  thread_.poke();
  thread_.announce();
}

bool Keeper::close() noexcept {
  start_closing();
  auto lock = thread_.lock();
  const bool ended = thread_.join(lock, give_up_at_.load() - release_time + closing_time);
  muted_ = true;
  return ended;
}

std::optional<Keeper::Turn> Keeper::take_turn() noexcept {
  const auto outcome = without_throwing([this] { return drive(); });
  if (outcome && *outcome) return *outcome;
  source_.reset();
  registry_.reset();
  const auto lock = thread_.lock();
  // The word needs no closing here, because without renewals it is fenced at its deadline.
  if (!outcome) status_.lease.trouble = status_.refusal = outcome.error();
  return std::nullopt;
}

/// Takes steps until the source sleeps or stops. So no call waits for a thread after the source has
/// noted the time at which it was sent.
Result<std::optional<Keeper::Turn>> Keeper::drive() {
  for (GrantSource::Actions actions = source_ ? step(false) : first_step();;) {
    const auto* sleep = std::get_if<Sleep>(&actions.next);
    apply_grant(actions);
    if (sleep != nullptr) source_->follow_namespace(actions.events);
    watch_minting(actions.events);
    publish(actions.events);
    publish(source_->do_chores(closing()));
    if (std::holds_alternative<Stop>(actions.next)) return std::optional<Turn>();
    if (sleep != nullptr && (releasing_ || !closing())) {
      // A generator that has a node to keep goes before those that are still looking for one.
      return std::optional(Turn{sleep->until, source_->status().claims > 0});
    }
    actions = step(sleep == nullptr);
  }
}

GrantSource::Actions Keeper::first_step() {
  if (const auto lock = thread_.lock(); !sealed_) word_.continue_from(parents_word_);
  GrantSource::Context context{config_, [this] { return os::boot_now() >= give_up_at_.load(); },
                               [this] { return format_.first_unused(word_.last()); }};
  source_ = registry_->instances() > 0 ? service_source(std::move(context), std::move(registry_))
                                       : registry_source(std::move(context), std::move(registry_));
  GrantSource::Actions actions = source_->wake();
  if (config_.options.cached_clock && !clock_.manual && !cached_clock_) {
    actions.events.push_back({EventKind::clock_not_cached,
                              Severity::warning,
                              "cached-clock has no effect here, since it needs Linux 4.19 or later "
                              "and the call io_setup; minting reads the clock itself",
                              {}});
  }
  return actions;
}

GrantSource::Actions Keeper::step(bool call) {
  auto lock = thread_.lock();
  const std::optional<Lease::Sealed> sealed = sealed_;
  lock.unlock();
  if (sealed && !std::exchange(releasing_, true)) return source_->seal(*sealed);
  return call ? source_->call() : source_->wake();
}

bool Keeper::closing() const {
  const auto lock = thread_.lock();
  return sealed_.has_value();
}

void Keeper::apply_grant(const GrantSource::Actions& actions) {
  // A fork saves the word's last value for the child, and must not do so during `Word::open`.
  const os::DelayFork delay;
  const auto lock = thread_.lock();
  const std::uint64_t word = word_.look().word;
  // A sealed word stays closed, and a new end or deadline is never paired with another node.
  INVARIANT(!sealed_ || word == 0);
  INVARIANT(!actions.extend || word == 0 || format_.node(word) == actions.extend->node);
  if (actions.open) word_.open(format_, *actions.open);
  if (actions.extend) word_.extend(*actions.extend);
}

void Keeper::watch_minting(std::vector<Event>& events) {
  const Word::View view = word_.look();
  const Word::Refusal refusal = Word::plan(format_, view, clock_.now(), 1).refusal;
  if (refusal == Word::Refusal::closed) return;
  const bool stopped = refusal == Word::Refusal::fenced || refusal == Word::Refusal::past_grant;
  const auto& trouble = source_->status().trouble;
  if (stopped == said_stopped_ || (stopped && !trouble)) return;
  said_stopped_ = stopped;
  const std::uint32_t node = format_.node(view.word);
  if (stopped) {
    events.push_back({EventKind::minting_stopped, Severity::error,
                      fmt::format("minting has stopped: {}", trouble->message()), node});
  } else {
    events.push_back({EventKind::minting_resumed, Severity::info, "minting has resumed", node});
  }
}

void Keeper::publish(const std::vector<Event>& events) {
  // Events go out before the status, so that `open` returns only after its warnings are delivered.
  for (const Event& event : events) {
    if (!muted_) deliver(config_.options.on_event, event);
  }
  const Lease::Status& lease = source_->status();
  const auto refusal =
      lease.trouble ? std::optional(refusal_for(lease, clock_.boot())) : std::nullopt;
  const auto lock = thread_.lock();
  status_.lease = source_->status();
  status_.refusal = refusal;
  status_.space_used = source_->space_used();
  thread_.announce();
}

}  // namespace oncely
