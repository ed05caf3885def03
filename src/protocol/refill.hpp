#pragma once

// The ticket protocol, with no I/O, thread or clock read. A driver hands `step` what happened,
// stocks the block if there is one, and does what `next` says on the registry that it names.
//
// The one rule: a block comes only from an acknowledged CAS that raised the counter's mark over it,
// in an incarnation of the store whose floor has been checked. A write of unknown outcome may have
// landed, and its block is a gap for ever.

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

namespace oncely {

class Refill {
 public:
  /// A block is sized to last this long, and is at most `growth` times the one before.
  static constexpr std::chrono::seconds horizon{10};
  static constexpr std::uint64_t growth = 4;

  /// What a registry showed on first contact, and must go on showing.
  struct Pin {
    std::string identity;
    std::uint64_t stride = 0;
    std::uint64_t offset = 0;
  };

  struct Config {
    std::vector<NamespaceLocation> locations;
    std::string counter;
    std::uint64_t block = 1000;  ///< 1 takes exactly what is wanted.
    std::uint64_t max_block = 1000;
    std::uint64_t seed = 0;
    FreshToken fresh_token{};
    std::vector<std::optional<Pin>> pins{};  ///< A forked child's, from its parent.
  };

  /// What the generator needs now. It stands where other machines have Wake.
  struct Demand {
    std::uint64_t wanted = 0;  ///< 0 if no block is needed, and else the least that would help.
    std::uint64_t issued = 0;  ///< All tickets so far, from which the rate follows.
  };

  /// The answer to the last `Actions::next`. A Demand starts the machine and ends each Sleep. A
  /// Sleep until `BootTime::max()` is to last until a block is wanted.
  using Input = std::variant<Demand, Result<Snapshot>, Result<Written>>;

  struct Actions {
    std::optional<Block> block;
    std::size_t registry = 0;  ///< Which of `Config::locations` a Read or Write is for.
    std::variant<Sleep, Read, Write, Stop> next;
    std::vector<Event> events;
  };

  struct Status {
    std::optional<Error> trouble;  ///< Set while every registry fails, or a ceiling holds it up.
    BootTime trouble_since;
    bool usable = false;  ///< Whether any registry has been found fit yet.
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
  /// What is known of one registry.
  struct Source {
    std::uint64_t acknowledged = 0;  ///< The highest mark of ours that is known to be durable.
    bool rolled_back = false;
    std::optional<Error> trouble;
    FloorCheck floor;
    bool needs_clock = false;  ///< Some stores tell their clock only at the cost of a write.
  };

  /// What the write in flight is for.
  enum class Purpose : std::uint8_t { block, floor, freeze, confirm_rollback };

  struct Sample {
    BootTime at;
    std::uint64_t issued = 0;
  };

  void on_demand(const Demand& demand);
  void on_snapshot(const Snapshot& snapshot);
  void on_counter(const Snapshot& snapshot, const Counter& counter);
  void on_written(const Written& written);
  void read();
  void write(Purpose purpose, Write request);
  void write(Purpose purpose, const Snapshot& base, Counter desired);
  void wait_for_ceiling(const Counter& counter, WallTime clock, std::uint64_t least);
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
  bool surveying_;  // every registry is read once before any is written
  BootTime wake_at_{};
  std::size_t failed_in_round_ = 0;
  int failed_rounds_ = 0;
  std::uint64_t conflicts_ = 0;  // in a row

  std::uint64_t wanted_ = 0;
  std::uint64_t size_;
  std::optional<Sample> sample_;
  bool sized_ = false;  // for the block that is being fetched

  BootTime read_sent_{};
  Purpose purpose_ = Purpose::block;
  Block pending_;
  std::optional<BootTime> warned_of_ceiling_;

  Now now_{};  // of the step in progress
  Actions actions_;
};

}  // namespace oncely
