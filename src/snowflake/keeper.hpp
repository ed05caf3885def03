#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "os/cached_clock.hpp"
#include "os/keeper_thread.hpp"
#include "protocol/lease.hpp"
#include "registry/shared_registry.hpp"
#include "snowflake/config.hpp"
#include "snowflake/grant_source.hpp"
#include "snowflake/word.hpp"

namespace oncely {

/// A keeper drives a GrantSource in the background, and applies its grants to a Word. A keeper
/// belongs to one process: a forked child abandons it without running its destructor.
class Keeper {
 public:
  /// How long after the sealing the keeper goes on trying to release its node.
  static constexpr std::chrono::milliseconds release_time{2500};

  struct Status {
    Lease::Status lease;
    std::optional<double> space_used;
    /// The error for a caller who is fenced. It is made ahead, so that refusing allocates nothing.
    std::optional<Error> refusal;
  };

  /// In a forked child, `parents_word` is the word's value at the fork. The child starts above it.
  Keeper(const SnowflakeConfig& config, std::shared_ptr<SharedRegistry> registry,
         const WordFormat& format, Word& word, std::uint64_t parents_word);

  /// Starts the work in the background, unless it has been started or the keeper is closed.
  void start();

  /// Waits for the first claim. It gives up at the start timeout, or after a failure that waiting
  /// will not mend, or once `cancelled` returns true.
  Result<void> await_first_node(const std::function<bool()>& cancelled);

  /// Wakes the lease to look at the clocks, as it must after a suspend or a step of the clock.
  void poke() noexcept;

  [[nodiscard]] Status status() const noexcept;

  /// Returns the clock of the option `cached_clock`, or null. It lives as long as the keeper.
  [[nodiscard]] os::CachedClock* cached_clock() const noexcept { return cached_clock_.get(); }

  /// Seals the word, and starts to release the node.
  void start_closing() noexcept;

  /// Does the same, and waits for the release. It returns false if a call is still stuck 3 s after
  /// the sealing, and then neither this object nor the word may ever be freed.
  bool close() noexcept;

 private:
  using Turn = os::KeeperThread::Turn;

  std::optional<Turn> take_turn() noexcept;
  Result<std::optional<Turn>> drive();
  GrantSource::Actions first_step();
  GrantSource::Actions step(bool call);
  void apply_grant(const GrantSource::Actions& actions);
  void watch_minting(std::vector<Event>& events);
  void publish(const std::vector<Event>& events);
  [[nodiscard]] bool closing() const;
  [[nodiscard]] BootTime start_deadline() const;

  const SnowflakeConfig config_;
  const WordFormat format_;
  Word& word_;
  const std::uint64_t parents_word_;
  const os::ClockSource clock_;
  const BootTime created_;
  const std::shared_ptr<os::CachedClock> cached_clock_;

  // Only the keeper's turns use these members. The first turn gives the registry to the source.
  std::shared_ptr<SharedRegistry> registry_;
  std::unique_ptr<GrantSource> source_;
  bool releasing_ = false;
  bool said_stopped_ = false;

  std::atomic<BootTime> give_up_at_{BootTime::max()};
  std::atomic<bool> muted_{false};

  os::KeeperThread thread_;  // Its lock guards the members below, and every change of the grant.
  Status status_;
  std::optional<Lease::Sealed> sealed_;
};

}  // namespace oncely
