#pragma once

// The ticket protocol is a state machine with no I/O, thread or clock read. A driver tells `step`
// what happened, stocks any new block, and does what `next` says on the registry that `step` names.
//
// A block comes only from an acknowledged CAS that raised the counter's mark over it, in an
// incarnation of the store whose floor has been checked. A write whose outcome is unknown may or
// may not have landed, so its block is never used and stays a gap for ever.

#include <oncely/event.hpp>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "protocol/counter.hpp"
#include "protocol/jitter.hpp"
#include "protocol/messages.hpp"
#include "protocol/service_calls.hpp"
#include "protocol/wire.hpp"

namespace oncely {

class Refill {
 public:
  /// A block is sized to last for `horizon`, and is at most `growth` times the block before it.
  static constexpr std::chrono::seconds horizon{10};
  static constexpr std::uint64_t growth = 4;

  /// A pin holds what a registry showed on first contact. Every later read must show the same.
  struct Pin {
    std::string identity;  ///< The namespace's identity, or the first receipt from the service.
    std::uint64_t stride = 0;
    std::uint64_t offset = 0;
  };

  struct Config {
    std::vector<NamespaceLocation> locations;
    std::string counter;
    std::uint64_t block = 1000;  ///< The smallest block. With 1, only what callers want is taken.
    std::uint64_t max_block = 1000;
    std::uint64_t seed = 0;
    FreshToken fresh_token{};
    std::vector<std::optional<Pin>> pins{};  ///< In a forked child, the pins of its parent.
    /// For each location, the number of the service's instances there, or 0 if it is a registry.
    std::vector<int> instances{};
    std::uint64_t acknowledged = 0;  ///< In the service, the end of the client's last block.
  };

  /// Tells the machine what the generator needs now. It takes the place of the lease's Wake.
  struct Demand {
    std::uint64_t wanted = 0;  ///< The least number that would help, or 0 if no block is needed.
    std::uint64_t issued = 0;  ///< How many tickets have been given out, which shows the rate.
  };

  /// An input answers the last `Actions::next`. A Demand starts the machine and ends each Sleep. If
  /// a Sleep lasts until `BootTime::max()`, the driver ends it as soon as a block is wanted.
  using Input = std::variant<Demand, Result<Snapshot>, Result<Written>, Result<ServiceReply>>;

  struct Actions {
    std::optional<Block> block;
    std::size_t registry = 0;  ///< Which of `Config::locations` a call is for.
    std::variant<Sleep, Read, Write, BlockRequest, Stop> next;
    std::vector<Event> events;
  };

  struct Status {
    std::optional<Error> trouble;  ///< It is set while all registries fail, or at a ceiling.
    BootTime trouble_since;
    bool usable = false;  ///< At least one registry has shown a counter that can give blocks.
    std::uint64_t blocks = 0;
    std::uint64_t block_size = 0;
    std::uint64_t writes = 0;
    std::uint64_t failures = 0;
  };

  explicit Refill(Config config);

  Actions step(const Input& input, Now now);

  [[nodiscard]] const Status& status() const { return status_; }
  [[nodiscard]] const std::optional<Pin>& pin(std::size_t registry) const {
    return config_.pins.at(registry);
  }

 private:
  /// A source holds what the machine knows of one registry.
  struct Source {
    std::uint64_t acknowledged = 0;  ///< The highest mark of ours that is known to be durable.
    bool rolled_back = false;
    std::optional<Error> trouble;
    FloorCheck floor;
    /// Reads must ask for the store's clock. Some stores tell it only at the cost of a write.
    bool needs_clock = false;
    std::string receipt;  ///< The last receipt, if the source is the service.
  };

  /// The purpose says what the pending write is for.
  enum class Purpose : std::uint8_t { block, floor, freeze, confirm_rollback };

  struct Sample {
    BootTime at;
    std::uint64_t issued = 0;
  };

  void on_demand(const Demand& demand);
  void on_snapshot(const Snapshot& snapshot);
  void on_counter(const Snapshot& snapshot, const Counter& counter);
  void on_written(const Written& written);
  void give(const Block& block);
  void ask_service();
  void fail_at_instance(const Error& why);
  void on_service_reply(const ServiceReply& reply);
  void read();
  void write(Purpose purpose, Write request);
  void write(Purpose purpose, const Snapshot& base, Counter desired);
  void wait_for_ceiling(const Counter& counter, WallTime clock, std::uint64_t least);
  void rest_at_ceiling(const std::string& why, std::chrono::milliseconds wait);
  void rest(std::chrono::nanoseconds span);
  void succeed();
  void fail(const Error& why);
  void survey_next();
  void give_up_round();
  void resize(std::uint64_t issued);
  [[nodiscard]] Result<Counter> pinned_counter(const Snapshot& snapshot, const Namespace& space);
  Result<void> check_offsets(const Counter& counter) const;
  Result<void> check_usable(const Counter& counter, const StoreState& store) const;
  [[nodiscard]] Error rolled_back() const;
  [[nodiscard]] const NamespaceLocation& location() const { return config_.locations[current_]; }
  [[nodiscard]] std::string subject() const {
    return describe_counter(config_.counter, location());
  }

  Config config_;
  Status status_;
  Jitter jitter_;
  std::vector<Source> sources_;
  std::size_t current_ = 0;
  bool surveying_;  // True during the first round, which reads every registry for clashing offsets.
  BootTime wake_at_{};
  std::size_t failed_in_round_ = 0;
  int failed_rounds_ = 0;
  std::uint64_t conflicts_ = 0;  // The number of lost races in a row.

  std::uint64_t wanted_ = 0;
  std::uint64_t size_;
  std::optional<Sample> sample_;
  bool sized_ = false;  // `size_` has been chosen for the block that is being fetched.

  BootTime read_sent_{};
  Purpose purpose_ = Purpose::block;
  Block pending_;
  std::string nonce_;  // The nonce of the pending request to the service.
  InstanceRound instance_round_;
  std::optional<BootTime> warned_of_ceiling_;

  Now now_{};  // The time of the step in progress.
  Actions actions_;
};

}  // namespace oncely
