#include "snowflake/minter.hpp"

#include <fmt/core.h>

#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "os/clocks.hpp"
#include "time/times.hpp"

namespace oncely {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

namespace {

/// Returns the refusal to report. If a tick is as long as the lease, filling a tick also reaches
/// the grant's end. That counts as drift, since the bit budget is the cause and no renewal helps.
Word::Refusal cause(const WordFormat& format, const Word::View& view, Word::Refusal refusal,
                    Now now) {
  const Tick tick = format.tick(view.word);
  const bool ahead = tick > tick_at(format.layout(), now.wall) + view.drift_ticks;
  const bool budget =
      refusal == Word::Refusal::past_grant && ahead && tick < end_tick(format.layout());
  return budget ? Word::Refusal::drift : refusal;
}

}  // namespace

Snowflake::Minter::Minter(SnowflakeConfig config)
    : format_(config.space.layout),
      clock_(config.clock()),
      memory_(std::make_unique<os::WipedOnFork<Hot>>()),
      hot_(**memory_),
      config_(std::move(config)) {
  os::cycle_counter_usable();  // The first call reads a file, which must not happen during a mint.
  memory_->before_fork([this] {
    if (const std::uint64_t last = hot_.word.last(); last != 0) parents_word_ = last;
  });
}

Snowflake::Minter::~Minter() {
  os::wipe_if_forked();
  memory_->before_fork({});
  Keeper* keeper = hot_.keeper;
  if (keeper == nullptr || keeper->close()) {
    delete keeper;
  } else {
    static_cast<void>(memory_.release());  // Leak the word, since the thread may still touch it.
  }
}

Result<void> Snowflake::Minter::start_claim(std::shared_ptr<SharedRegistry> registry) {
  os::wipe_if_forked();
  if (hot_.keeper == nullptr) {
    if (!registry) registry = TRY(SharedRegistry::open(config_.address));
    auto keeper =
        std::make_unique<Keeper>(config_, std::move(registry), format_, hot_.word, parents_word_);
    // Threads of a forked child may race here. A mutex would not do: it could be inherited locked.
    Keeper* none = nullptr;
    if (hot_.keeper.compare_exchange_strong(none, keeper.get()))
      hot_.cached_clock = keeper.release()->cached_clock();
  }
  if (closed_) close();  // An earlier `close` may have found no keeper to close.
  hot_.keeper.load()->start();
  return {};
}

Result<void> Snowflake::Minter::claim(std::shared_ptr<SharedRegistry> registry,
                                      const std::function<bool()>& needless) {
  TRY(start_claim(std::move(registry)));
  Keeper& keeper = *hot_.keeper;
  const std::function<bool()>& cancelled = config_.options.cancelled;
  if (!needless) return keeper.await_first_node(cancelled);
  const auto claimed =
      keeper.await_first_node([&] { return needless() || (cancelled && cancelled()); });
  return needless() ? Result<void>() : claimed;
}

void Snowflake::Minter::start_closing() noexcept {
  os::wipe_if_forked();
  closed_ = true;
  if (Keeper* keeper = hot_.keeper) keeper->start_closing();
}

void Snowflake::Minter::close() noexcept {
  start_closing();
  if (Keeper* keeper = hot_.keeper) keeper->close();
}

bool Snowflake::Minter::would_borrow(std::uint64_t want) const noexcept {
  os::wipe_if_forked();
  const std::uint64_t word = hot_.word.look().word;
  const Now now = clock_.manual ? clock_.now() : os::fast_now();
  const Tick clock = tick_at(format_.layout(), now.wall);
  return word != 0 && format_.tick(std::max(word, format_.move_to(word, clock)) + want - 1) > clock;
}

void Snowflake::Minter::count_borrowed(Run run, Tick clock) noexcept {
  const Tick first = std::max(format_.first_unused(run.first), clock + 1);
  const Tick end = format_.first_unused(run.first + run.count);
  if (end > first)
    hot_.borrowed_ticks.fetch_add(end.count - first.count, std::memory_order_relaxed);
}

Result<Run> Snowflake::Minter::attempt(std::uint64_t want) noexcept {
  for (bool asked_keeper = false;;) {
    const Word::View view = hot_.word.look();
    // Read the clock after the word. With an older reading, the progress of other threads could
    // look like a step of the clock. This must be the real clock, since the processor may read the
    // bare cycle counter before an earlier load.
    const Now now = clock_.now();
    const Word::Plan plan = Word::plan(format_, view, now, want);
    if (plan.refusal == Word::Refusal::none) {
      if (commit(view, plan.run, now)) return plan.run;
      continue;
    }
    // If this thread stalled before it read the clock, the grant may have been renewed meanwhile.
    const Word::View fresh = hot_.word.look();
    if (fresh.until != view.until || fresh.deadline != view.deadline) continue;
    Error error = explain(view, cause(format_, view, plan.refusal, now), now);
    // The word is closed for an instant during a change of node. `explain` waited for the keeper's
    // lock, so any such change has ended, and one more try is enough.
    if (plan.refusal != Word::Refusal::closed || std::exchange(asked_keeper, true)) return error;
  }
}

/// Returns how long it takes until the word's tick is within the drift limit again.
milliseconds Snowflake::Minter::drift_excess(const Word::View& view, Now now) const noexcept {
  const Layout& layout = format_.layout();
  return start_of(layout, Tick{format_.tick(view.word).count - view.drift_ticks}) - now.wall;
}

Error Snowflake::Minter::explain(const Word::View& view, Word::Refusal refusal,
                                 Now now) const noexcept {
  const Layout& layout = format_.layout();
  if (closed_) return closed_error();
  if (refusal == Word::Refusal::drift) {
    const milliseconds wait = drift_excess(view, now);
    return Error::fixed(ErrorCode::clock_drift,
                        wait > layout.tick()
                            ? "the clock stepped back by more than max-drift; minting resumes when "
                              "it has caught up (have NTP slew the clock, not step it)"
                            : "IDs are wanted faster than the layout's sequence bits allow, and "
                              "max-drift is used up; wait longer (max-wait) or use more generators")
        .with_retry_after(wait);
  }
  const Tick end = end_tick(layout);
  if (view.until == end &&
      (view.word == 0 || format_.tick(view.word) == end || now.wall >= layout.end())) {
    return Error::fixed(ErrorCode::exhausted,
                        "the layout's time field is used up; another layout can repeat this one's "
                        "IDs, so give its IDs a column of their own");
  }
  Keeper* keeper = hot_.keeper;
  const Keeper::Status status = keeper != nullptr ? keeper->status() : Keeper::Status();
  if (keeper == nullptr || (status.lease.claims == 0 && view.word == 0)) {
    return Error::fixed(ErrorCode::not_ready,
                        "this process was forked and has no node yet; next() or fill() claims one");
  }
  if (status.refusal) return *status.refusal;
  keeper->poke();
  return Error::fixed(ErrorCode::lease_expired,
                      "the lease ran out, as it does after a pause or a step of the clock; minting "
                      "resumes once it is renewed")
      .with_retry_after(2ms);
}

Error Snowflake::Minter::counted(const Error& refusal) noexcept {
  switch (refusal.code()) {
    case ErrorCode::clock_drift: ++hot_.drift_refusals; break;
    case ErrorCode::exhausted: ++hot_.exhausted_refusals; break;
    case ErrorCode::closed: ++hot_.closed_refusals; break;
    default: ++hot_.lease_refusals;
  }
  return refusal;
}

Result<Run> Snowflake::Minter::take_or_refuse(std::uint64_t want) noexcept {
  auto run = attempt(want);
  if (run) return run;
  return counted(run.error());
}

Result<Run> Snowflake::Minter::take_or_wait(std::uint64_t want,
                                            std::optional<milliseconds> max_wait) {
  const milliseconds limit =
      std::clamp<milliseconds>(max_wait.value_or(config_.options.max_wait), 0ms, 48h);
  BootTime deadline = clock_.boot() + limit;
  for (;;) {
    const auto run = attempt(want);
    if (run) return *run;
    const Error& refusal = run.error();
    if (refusal.code() == ErrorCode::not_ready) {
      if (const auto claimed = claim(nullptr); !claimed) return counted(claimed.error());
      // Allow one more tick, since the child starts above a parent that may have used up the drift.
      deadline = clock_.boot() + limit + format_.layout().tick();
      continue;
    }
    const auto wait = refusal.retry_after();
    if (!wait) return counted(refusal);
    // `wait` counts from the start of this millisecond, so subtract the part that has passed.
    const auto exact = std::min<milliseconds>(*wait, 72h) - os::read_clock(CLOCK_REALTIME) % 1ms;
    if (clock_.boot() + exact <= deadline) {
      clock_.sleep(std::min<std::chrono::nanoseconds>(exact, 50ms));
    } else if (refusal.code() == ErrorCode::clock_drift && *wait > format_.layout().tick()) {
      const auto message = fmt::format(
          "the clock stepped back by more than max-drift; minting resumes in {}, when it has "
          "caught up (have NTP slew the clock, not step it)",
          format_duration(*wait));
      return counted(Error(refusal.code(), message).with_retry_after(*wait));
    } else {
      return counted(refusal);
    }
  }
}

Snowflake::Stats Snowflake::Minter::stats() const {
  os::wipe_if_forked();
  const Layout& layout = format_.layout();
  const Word::View view = hot_.word.look();
  const Now now = clock_.now();
  Stats stats;
  if (view.word != 0) {
    const Word::Refusal refusal =
        cause(format_, view, Word::plan(format_, view, now, 1).refusal, now);
    stats.ready = refusal == Word::Refusal::none ||
                  (refusal == Word::Refusal::drift && drift_excess(view, now) <= layout.tick());
    stats.node = format_.node(view.word);
    stats.drift = std::max(start_of(layout, format_.tick(view.word - 1)) - now.wall, 0ms);
    stats.lease_left = std::max(std::min(start_of(layout, view.until) - now.wall,
                                         std::chrono::ceil<milliseconds>(view.deadline - now.boot)),
                                0ms);
  }
  stats.borrowed = layout.tick() * static_cast<std::int64_t>(hot_.borrowed_ticks.load());
  stats.lifetime_used = layout.lifetime_used(now.wall);
  stats.refusals = {hot_.drift_refusals, hot_.lease_refusals, hot_.exhausted_refusals,
                    hot_.closed_refusals};
  if (const Keeper* keeper = hot_.keeper) {
    const Keeper::Status status = keeper->status();
    stats.claims = status.lease.claims;
    stats.renewals = status.lease.renewals;
    stats.registry_writes = status.lease.writes;
    stats.registry_failures = status.lease.failures;
    stats.renewal_latency = status.lease.write_latency;
    stats.clock_offset = status.lease.clock_offset;
    stats.registry_space_used = status.space_used;
    stats.trouble = status.lease.trouble;
  }
  return stats;
}

}  // namespace oncely
