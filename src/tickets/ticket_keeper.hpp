#pragma once

#include <oncely/tickets.hpp>

#include <atomic>
#include <list>
#include <memory>
#include <vector>

#include "os/keeper_thread.hpp"
#include "protocol/refill.hpp"
#include "registry/shared_registry.hpp"
#include "tickets/ticket_word.hpp"

namespace oncely {

/// Holds everything that a keeper needs, in this process or in a forked child.
struct TicketsConfig {
  /// A pin is set once and with no lock, so that a child can read it whenever the fork happened.
  struct SharedPin {
    std::atomic<const Refill::Pin*> pin{nullptr};
    ~SharedPin() { delete pin.load(); }
  };

  std::vector<RegistryAddress> addresses;
  std::string counter;
  TicketsOptions options;
  std::vector<SharedPin> pins;  ///< There is one for each address.
};

/// A keeper drives a Refill against real registries in the background, and serves the callers who
/// wait. A keeper belongs to one process: a forked child abandons it without running its
/// destructor.
class TicketKeeper {
 public:
  using Registries = std::vector<std::shared_ptr<SharedRegistry>>;

  /// `registries` has one entry for each address in `config`.
  TicketKeeper(std::shared_ptr<TicketsConfig> config, Registries registries, TicketWord& word);

  /// Starts the work if need be, and waits until a registry has shown a usable counter.
  Result<void> await_start();

  /// Returns at least one ticket, or the reason for refusing. It does not wait.
  Result<Block> take_or_refuse(std::uint64_t want) noexcept;

  /// Returns at least one ticket, and waits as `next` does. Callers are served in order of arrival.
  Result<Block> take_or_wait(std::uint64_t want, std::chrono::milliseconds limit);

  [[nodiscard]] TicketsStats stats() const;

  /// Stops the work. It returns false if a call is still stuck after 3 s, and then neither
  /// this object nor the word may ever be freed.
  bool close() noexcept;

 private:
  using Lock = os::KeeperThread::Lock;
  using Turn = os::KeeperThread::Turn;

  struct Waiter {
    std::uint64_t want = 0;
    bool counted = false;  ///< The demand that Refill is working on includes this waiter.
    Block run;
  };

  std::optional<Turn> take_turn() noexcept;
  Result<std::optional<Turn>> drive();
  Refill::Input perform(const Refill::Actions& actions);
  void apply(const Refill::Actions& actions);
  void serve(Block block);
  Refill::Demand demand();
  Block take_in_hand(Lock& lock, std::uint64_t want) noexcept;
  Result<void> wait(Lock& lock, std::chrono::milliseconds outage_limit,
                    std::chrono::milliseconds limit, const std::function<bool()>& done);
  [[nodiscard]] bool keeps_stock() const noexcept { return config_->options.block > 1; }
  [[nodiscard]] bool block_wanted() const noexcept;

  const std::shared_ptr<TicketsConfig> config_;
  TicketWord& word_;
  const os::ClockSource clock_;

  // Only the keeper's turns use these members.
  Registries registries_;
  Refill refill_;
  std::vector<std::uint64_t> last_tickets_;  // The end of the latest block from each registry.

  std::atomic<bool> closed_{false};

  os::KeeperThread thread_;  // Its lock guards the members below.
  TicketStock stock_;
  BootTime closed_at_{};
  std::list<Waiter> waiters_;
  Refill::Status status_;
  std::uint64_t issued_directly_ = 0;
  std::uint64_t waits_ = 0;
  std::uint64_t refusals_ = 0;
};

}  // namespace oncely
