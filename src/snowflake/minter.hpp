#pragma once

#include <oncely/snowflake.hpp>

#include <atomic>
#include <memory>

#include "os/fast_clock.hpp"
#include "os/fork.hpp"
#include "snowflake/keeper.hpp"
#include "snowflake/word.hpp"

namespace oncely {

/// A minter implements a Snowflake. It owns the word and the keeper, and acts if the word refuses.
class Snowflake::Minter {
 public:
  explicit Minter(SnowflakeConfig config);
  Minter(const Minter&) = delete;
  Minter& operator=(const Minter&) = delete;
  ~Minter();

  /// Starts to claim a node over `registry`, or over the process's own if that is null.
  Result<void> start_claim(std::shared_ptr<SharedRegistry> registry);
  /// Does the same, and waits for the node. If there is a `needless`, the wait succeeds early once
  /// that returns true.
  Result<void> claim(std::shared_ptr<SharedRegistry> registry,
                     const std::function<bool()>& needless = {});

  /// Takes up to `want` positions, with no wait or allocation. If it returns an empty run, the
  /// caller must go on to `take_or_refuse` or `take_or_wait`. With an `owner`, it leaves this
  /// thread a shortcut to the rest of the tick.
  [[gnu::always_inline]] Run take(std::uint64_t want,
                                  const detail::ShortcutOwner* owner = nullptr) noexcept {
    os::wipe_if_forked();
    if (clock_.manual) [[unlikely]]
      return {};
    // A reading that is too old can only cause a refusal or a slightly early timestamp.
    detail::CachedReading cached;
    os::CachedClock* clock = hot_.cached_clock.load(std::memory_order_acquire);
    const Now now = clock != nullptr ? clock->now(cached) : os::fast_now();
    for (;;) {
      const Word::View view = hot_.word.look();
      const Run run = Word::plan(format_, view, now, want).run;
      if (run.count == 0) [[unlikely]]
        return run;
      if (!commit(view, run, now)) continue;
      if (owner != nullptr && (clock == nullptr || clock->awake()))
        owner->remember(hot_.word.rest_after(format_, view, run), cached, os::clock_cache);
      return run;
    }
  }

  /// Returns at least one position, or the reason for refusing. It does not wait.
  Result<Run> take_or_refuse(std::uint64_t want) noexcept;

  /// Returns at least one position, and waits as `next` does if it must. It waits for at most
  /// `max_wait`, or as long as the options say if that is not given.
  Result<Run> take_or_wait(std::uint64_t want,
                           std::optional<std::chrono::milliseconds> max_wait = {});

  /// `take_or_refuse` is these two. Only `counted` adds a refusal to the statistics.
  Result<Run> attempt(std::uint64_t want) noexcept;
  Error counted(const Error& refusal) noexcept;

  [[nodiscard]] bool has_node() const noexcept { return hot_.word.look().word != 0; }
  /// Returns whether `want` positions would reach beyond the clock's tick.
  [[nodiscard]] bool would_borrow(std::uint64_t want) const noexcept;

  [[nodiscard]] const RegistryAddress& address() const noexcept { return config_.address; }
  [[nodiscard]] const WordFormat& format() const noexcept { return format_; }
  [[nodiscard]] Stats stats() const;
  void start_closing() noexcept;
  void close() noexcept;

 private:
  /// Holds all that a forked child must not inherit. Zeros mean no grant and no keeper.
  struct Hot {
    Word word;
    alignas(128) std::atomic<Keeper*> keeper{nullptr};
    std::atomic<os::CachedClock*> cached_clock{nullptr};  ///< The keeper owns it.
    alignas(128) std::atomic<std::uint64_t> borrowed_ticks{0};
    std::atomic<std::uint64_t> drift_refusals{0};
    std::atomic<std::uint64_t> lease_refusals{0};
    std::atomic<std::uint64_t> exhausted_refusals{0};
    std::atomic<std::uint64_t> closed_refusals{0};
  };

  [[gnu::always_inline]] bool commit(const Word::View& view, Run run, Now now) noexcept {
    if (!hot_.word.commit(view, run)) return false;
    const Tick clock = tick_at(format_.layout(), now.wall);
    if (format_.tick(run.first + run.count - 1) > clock) [[unlikely]]
      count_borrowed(run, clock);
    return true;
  }

  void count_borrowed(Run run, Tick clock) noexcept;
  [[nodiscard]] Error explain(const Word::View& view, Word::Refusal refusal,
                              Now now) const noexcept;
  [[nodiscard]] std::chrono::milliseconds drift_excess(const Word::View& view,
                                                       Now now) const noexcept;

  const WordFormat format_;
  const os::ClockSource clock_;
  std::unique_ptr<os::WipedOnFork<Hot>> memory_;
  Hot& hot_;
  std::atomic<bool> closed_{false};
  std::atomic<std::uint64_t> parents_word_{0};  // The word's value at the last fork.
  const SnowflakeConfig config_;
};

}  // namespace oncely
