#pragma once

// The lease protocol, with no I/O, thread or clock read. Its drivers are the keeper and the
// simulator. Each hands `step` what happened, applies the grant, and does what `next` says.
//
// The one rule: a grant comes only from an acknowledged CAS that raised the node's mark. A write
// that timed out may land later, and a read may be stale or show a write that is not durable.

#include <oncely/event.hpp>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "protocol/jitter.hpp"
#include "protocol/messages.hpp"
#include "protocol/records.hpp"

namespace oncely {

/// The ticks `[from, until)` of one node, to be used before `deadline`.
struct Grant {
  std::uint32_t node = 0;
  Tick from;
  Tick until;
  BootTime deadline;
};

class Lease {
 public:
  struct Config {
    Place place;
    Namespace space;
    NodeRange nodes;
    std::uint64_t first_probe = 0;  ///< Where the search starts, modulo the size of `nodes`.
    std::chrono::milliseconds max_drift{};
    bool check_clock = true;
    Holder self;  ///< Its token is a secret of this Lease alone; each claim's derives from it.
    std::uint64_t seed = 0;
  };

  /// The word is closed for good, and nothing was minted at or above this tick.
  struct Sealed {
    Tick first_unused;
  };

  /// The answer to the last `Actions::next`. Wake starts the machine; Sealed may replace a Wake or
  /// follow any step whose request has not been sent.
  using Input = std::variant<Wake, Result<Snapshot>, Result<Written>, Sealed>;

  struct Actions {
    std::optional<Grant> open;    ///< A new grant, perhaps on another node.
    std::optional<Grant> extend;  ///< The same grant, with another end or deadline.
    std::variant<Sleep, Read, Write, Stop> next;
    std::vector<Event> events;
  };

  struct Status {
    std::optional<Error> trouble;  ///< Why the last attempt to claim or renew failed.
    std::optional<std::chrono::milliseconds> clock_offset;
    std::chrono::microseconds write_latency{};
    std::uint64_t claims = 0;
    std::uint64_t renewals = 0;
    std::uint64_t writes = 0;
    std::uint64_t failures = 0;
  };

  explicit Lease(Config config);

  Actions step(const Input& input, Now now);

  [[nodiscard]] const Status& status() const { return status_; }

 private:
  /// What the pending request is for.
  enum class Phase : std::uint8_t {
    resting,
    searching,
    asking_witnesses,
    claiming,
    renewing,
    rereading,
    confirming_rollback,
    releasing,
  };

  /// A slot, and the exact bytes that a CAS must expect of it.
  struct Version {
    Slot slot;
    std::optional<std::string> bytes;
  };

  struct Tenure {
    std::uint32_t node = 0;
    Holder self;
    Slot acknowledged;               ///< Our last write that is known to be durable.
    std::optional<Version> current;  ///< Nothing after a conflict or an unknown outcome.
    bool rolled_back = false;
  };

  struct Search {
    std::uint64_t start = 0;
    std::uint64_t seen = 0;
    bool at_random = false;
    std::optional<BootTime> began;
    std::optional<std::pair<std::uint32_t, Slot>> frees_first;
  };

  // lease.cpp: the dispatch, and what every phase shares.
  void on_wake();
  void on_snapshot(const Snapshot& snapshot);
  void on_written(const Written& written);
  void on_witnesses(const Snapshot& snapshot);
  void proceed();
  void read(Phase phase, Read request);
  void write(Phase phase, std::uint32_t node, const Version& base, Slot desired);
  void rest(std::chrono::nanoseconds span);
  void retry_later(EventKind kind, const Error& why);
  void report(EventKind kind, Severity severity, std::string message);
  void note_clock(std::optional<WallTime> registry_clock);
  [[nodiscard]] std::optional<Error> namespace_changed(const Snapshot& snapshot);
  [[nodiscard]] bool clock_needs_check() const;
  [[nodiscard]] Holder reporting(Holder holder) const;
  [[nodiscard]] Tick reach() const;
  [[nodiscard]] Tick tick_now() const { return tick_at(config_.space.layout, now_.wall); }

  // lease_claim.cpp: finding a free node and taking it.
  void read_page();
  void on_page(const Snapshot& snapshot);
  void claim(std::uint32_t node, const Version& free);
  void on_claim(bool applied);
  void wait_for_node();
  [[nodiscard]] bool wait_for_start();
  [[nodiscard]] std::vector<std::uint32_t> page() const;
  [[nodiscard]] std::uint64_t node_count() const;

  // lease_hold.cpp: keeping it, losing it and giving it back.
  void hold(Tenure& tenure);
  void on_renewal(Tenure& tenure, bool applied);
  void on_own_slot(Tenure& tenure, const Snapshot& snapshot);
  void on_rollback(Tenure& tenure, bool confirmed);
  void on_release(Tenure& tenure, bool applied);
  Grant acknowledge(Tenure& tenure);
  void doubt(Tenure& tenure);
  void lose(const std::string& why);

  Config config_;
  Status status_;
  Jitter jitter_;
  Phase phase_ = Phase::resting;
  BootTime wake_at_{};
  int failures_ = 0;  // in a row
  std::optional<Now> clock_checked_;
  std::string namespace_bytes_;
  bool warned_of_end_ = false;

  Search search_;
  std::optional<Tenure> tenure_;
  std::optional<Tick> first_unused_;  // set once the word is sealed

  BootTime sent_{};  // of the pending request
  std::uint32_t written_node_ = 0;
  Version written_;

  Now now_{};  // of the step in progress
  Actions actions_;
};

}  // namespace oncely
