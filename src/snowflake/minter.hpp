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

  /// Claims a node over `registry`, or over a new connection if that is null.
  Result<void> claim(std::unique_ptr<Registry> registry);

  /// This is the hot path, with no lock, allocation or system call. If it returns an empty run, the
  /// caller must go on to `take_or_refuse` or `take_or_wait`.
  [[gnu::always_inline]] Run take(std::uint64_t want) noexcept {
    os::wipe_if_forked();
    if (clock_.manual) [[unlikely]]
      return {};
    // A reading that is too old can only cause a refusal or a slightly early timestamp.
    const Now now = os::fast_now();
    for (;;) {
      const Word::View view = hot_.word.look();
      const Run run = Word::plan(format_, view, now, want).run;
      if (run.count == 0 || commit(view, run, now)) [[likely]]
        return run;
    }
  }

  /// Returns at least one position, or the reason for refusing. It does not wait.
  Result<Run> take_or_refuse(std::uint64_t want) noexcept;

  /// Returns at least one position, and waits as `next` does if it must. It waits for at most
  /// `max_wait`, or as long as the options say if that is not given.
  Result<Run> take_or_wait(std::uint64_t want,
                           std::optional<std::chrono::milliseconds> max_wait = {});

  [[nodiscard]] const WordFormat& format() const noexcept { return format_; }
  [[nodiscard]] Stats stats() const;
  void close() noexcept;

 private:
  /// Holds all that a forked child must not inherit. Zeros mean no grant and no keeper.
  struct Hot {
    Word word;
    alignas(128) std::atomic<Keeper*> keeper{nullptr};
    std::atomic<std::uint64_t> borrowed_ticks{0};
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
  Result<Run> attempt(std::uint64_t want) noexcept;
  [[nodiscard]] Error explain(const Word::View& view, Word::Refusal refusal,
                              Now now) const noexcept;
  [[nodiscard]] std::chrono::milliseconds drift_excess(const Word::View& view,
                                                       Now now) const noexcept;
  Error counted(const Error& refusal) noexcept;

  const WordFormat format_;
  const os::ClockSource clock_;
  std::unique_ptr<os::WipedOnFork<Hot>> memory_;
  Hot& hot_;
  std::atomic<bool> closed_{false};
  std::atomic<std::uint64_t> parents_word_{0};  // The word's value at the last fork.
  const SnowflakeConfig config_;
};

}  // namespace oncely
