#pragma once

// The lease protocol, with no I/O, thread or clock read. Its drivers are the keeper and the
// simulator. Each hands `step` what happened, applies the grant, and does what `next` says.
//
// The one rule: a grant comes only from an acknowledged CAS that raised the node's mark, in an
// incarnation of the store whose floor has been checked. A write that timed out may land later, and
// a read may be stale or show a write that is not durable.

#include <oncely/event.hpp>

#include <chrono>
#include <cstdint>
#include <deque>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "protocol/floor.hpp"
#include "protocol/jitter.hpp"
#include "protocol/messages.hpp"
#include "protocol/records.hpp"
#include "protocol/store_clock.hpp"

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
    NamespaceLocation location;
    Namespace space;
    NodeRange nodes;
    std::uint64_t first_probe = 0;  ///< Where the search starts, modulo the size of `nodes`.
    std::chrono::milliseconds max_drift{};
    bool check_clock = true;
    Holder self;  ///< Its host, pid and label.
    std::uint64_t seed = 0;
    FreshToken fresh_token;
    /// `Snapshot::reserved` outlasts any loss of the store's, so no claim need wait for the floor.
    bool reserved_is_complete = false;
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
    /// When the floor that a claim last waited for is due to pass.
    std::optional<BootTime> floor_passes;
    std::uint64_t claims = 0;
    std::uint64_t renewals = 0;
    std::uint64_t writes = 0;
    std::uint64_t failures = 0;
  };

  explicit Lease(Config config);

  Actions step(const Input& input, Now now);

  /// Starts again as a claim in `space`, which has replaced the namespace. Only the driver can know
  /// that this is safe. Call it while the machine sleeps.
  void join(Namespace space);

  [[nodiscard]] const Status& status() const { return status_; }

 private:
  /// What the pending request is for.
  enum class Phase : std::uint8_t {
    resting,
    searching,
    asking_witnesses,
    writing_floor,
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
    Holder self;                     ///< Its token is the claim's, with which later ones begin.
    Slot acknowledged;               ///< Our last write that gave a grant.
    std::deque<std::string> sent;    ///< The tokens of our writes since then.
    std::optional<Version> current;  ///< Nothing after a conflict or an unknown outcome.
    std::string last_loss;           ///< `Floor::loss` at that write.
    Now store_time;  ///< At most what the store's clock said at that write, and when it was sent.
    bool lapsed = false;       ///< The wall clock has reached the grant's end since that write.
    bool sent_lapsed = false;  ///< It had already when the pending write was made.
  };

  /// A node that cannot be claimed yet.
  struct Taken {
    std::uint32_t node = 0;
    std::chrono::milliseconds frees_in{};
    std::string holder;  ///< Empty if it is only quarantined.
  };

  struct Search {
    std::uint64_t start = 0;
    std::uint64_t seen = 0;
    bool at_random = false;
    std::optional<BootTime> began{};
    std::optional<Taken> frees_first{};
    std::optional<Error> unreadable{};
  };

  // lease.cpp: the dispatch, and what every phase shares.
  void on_wake();
  void on_snapshot(const Snapshot& snapshot);
  void on_written(const Written& written);
  void on_witnesses(const Snapshot& snapshot);
  void proceed();
  void read_again();
  void read(Phase phase, Read request);
  void write(Phase phase, std::uint32_t node, const Version& base, Slot desired);
  void send(Phase phase, Write request);
  void rest(std::chrono::nanoseconds span);
  void retry_later(EventKind kind, const Error& why);
  void report(EventKind kind, Severity severity, std::string message);
  void fence();
  Result<void> check_namespace(const Snapshot& snapshot);
  [[nodiscard]] bool floor_in_order(const Snapshot& snapshot);
  [[nodiscard]] Holder reporting(Holder holder) const;
  [[nodiscard]] Tick reach() const;
  [[nodiscard]] Tick tick_now() const { return tick_at(config_.space.layout, now_.wall); }

  // lease_claim.cpp: finding a free node and taking it.
  void read_page(bool want_clock = false);
  void on_page(const Snapshot& snapshot);
  void claim(std::uint32_t node, const Version& free);
  void on_claim(bool granted);
  void pass_over(std::uint32_t node, const Error& why);
  void wait_for_node();
  void wait_because(const std::string& why, std::optional<std::chrono::milliseconds> span);
  [[nodiscard]] std::optional<Taken> taken(std::uint32_t node, const Slot& slot,
                                           const Snapshot& snapshot) const;
  [[nodiscard]] bool wait_for_start();
  [[nodiscard]] bool wait_for_floor();
  [[nodiscard]] std::chrono::milliseconds until_both_clocks_reach(Tick tick) const;
  [[nodiscard]] std::vector<std::uint32_t> page() const;
  [[nodiscard]] std::uint64_t node_count() const;

  // lease_hold.cpp: keeping it and giving it back.
  void hold(Tenure& tenure);
  void on_renewal(Tenure& tenure, bool granted);
  void on_release(bool applied);
  Grant acknowledge(Tenure& tenure);

  // lease_doubt.cpp: finding out what became of it.
  void on_own_slot(Tenure& tenure, const Snapshot& snapshot);
  void after_loss(Tenure& tenure, const Version& seen);
  void on_rollback(bool confirmed);
  void lose(const std::string& why);
  [[nodiscard]] bool written_by_twin(const Tenure& tenure, const Slot& slot) const;

  // lease_invariants.cpp: the rules that every step must keep.
  void check_grant(const Input& input, const Grant& before) const;
  void check_write(Phase phase, const Slot& base, const Slot& desired) const;

  Config config_;
  Status status_;
  Jitter jitter_;
  StoreClock clock_;
  FloorCheck floor_;
  Phase phase_ = Phase::resting;
  BootTime wake_at_{};
  int failures_ = 0;  // in a row
  std::string namespace_bytes_;
  std::set<std::uint32_t> passed_over_;  // the unreadable slots that have been reported
  bool warned_of_end_ = false;
  bool warned_of_clock_ = false;

  Search search_;
  std::optional<Tenure> tenure_;
  Grant grant_;                       // the last one made; it can outlive its tenure
  std::optional<Tick> first_unused_;  // set once the word is sealed

  BootTime sent_{};  // of the pending request
  bool asked_for_clock_ = false;
  std::uint32_t written_node_ = 0;
  Version written_;

  Now now_{};  // of the step in progress
  Actions actions_;
};

}  // namespace oncely
