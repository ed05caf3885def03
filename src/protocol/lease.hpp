#pragma once

// The lease protocol is a state machine with no I/O, thread or clock read. Its driver, such as the
// keeper, tells `step` what happened, applies the grant, and does what `next` says.
//
// A grant comes only from an acknowledged CAS that raised the node's mark, in an incarnation of the
// store whose floor has been checked. No other evidence is safe: a write that timed out may land
// later, and a read may be stale or show a write that is not durable.

#include <oncely/event.hpp>

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "protocol/floor.hpp"
#include "protocol/jitter.hpp"
#include "protocol/messages.hpp"
#include "protocol/receipt.hpp"
#include "protocol/records.hpp"
#include "protocol/store_clock.hpp"

namespace oncely {

/// A grant lets a generator mint in the ticks `[from, until)` of one node, until `deadline`.
struct Grant {
  std::uint32_t node = 0;
  Tick from;
  Tick until;
  BootTime deadline;
  std::uint64_t drift_ticks = 0;  ///< How many ticks its IDs may be ahead of the wall clock.
};

class Lease {
 public:
  struct Config {
    NamespaceLocation location;
    Namespace space;
    std::uint64_t first_probe = 0;  ///< Where the search starts, modulo the number of nodes.
    /// The generator's own limit. The namespace's applies if it is lower, or if this is not set.
    std::optional<std::chrono::milliseconds> max_drift{};
    bool check_clock = true;
    Holder self;  ///< The host, pid, label and pinned nodes to record in a slot.
    std::uint64_t seed = 0;
    FreshToken fresh_token;
    /// True if `Snapshot::reserved` survives any loss, so that no claim need wait for the floor.
    bool reserved_is_complete = false;
    /// If this is set, it gives the part of the namespace's nodes that the lease may use.
    std::function<NodeRange(NodeRange)> share{};
    Tick above{};  ///< A claim starts at this tick or later, unless it lies beyond the new mark.
  };

  /// Tells the lease that the word is closed for good, with no ID at or above `first_unused`.
  struct Sealed {
    Tick first_unused;
  };

  /// An input answers the last `Actions::next`, and the first input is a Wake. The driver may give
  /// Sealed in place of a Wake, or in place of the reply to a request that it has not sent.
  using Input = std::variant<Wake, Result<Snapshot>, Result<Written>, Sealed>;

  struct Actions {
    std::optional<Grant> open;    ///< A new grant, perhaps on another node.
    std::optional<Grant> extend;  ///< The present grant, with a new end or deadline.
    /// With `open`, the node's slot as the claim found it. It serves only the history of holders.
    std::optional<Slot> replaced;
    std::variant<Sleep, Read, Write, Stop> next;
    std::vector<Event> events;
    bool fenced = false;  ///< Someone else may be using the ticks of the last grant.
  };

  struct Status {
    std::optional<Error> trouble;  ///< Why the last attempt to claim or renew failed.
    bool too_many_nodes = false;   ///< The trouble is that the service allows this process no more.
    std::optional<std::chrono::milliseconds> clock_offset;
    std::chrono::microseconds write_latency{};
    /// The time at which the floor that last held up a claim is due to pass.
    std::optional<BootTime> floor_passes;
    std::chrono::milliseconds floor_distance{};  ///< How far ahead that floor was set.
    std::uint64_t claims = 0;
    std::uint64_t renewals = 0;
    std::uint64_t writes = 0;
    std::uint64_t failures = 0;
  };

  explicit Lease(Config config);

  Actions step(const Input& input, Now now);

  /// Starts over with a new claim in `space`, which has replaced the old namespace. The lease
  /// cannot tell whether that is safe, so the driver must. Call it only during a Sleep.
  void join(Namespace space);

  /// Takes up a client's lease where another Lease left it. Call it before the first step. `asked`
  /// is when the client asked for its last grant.
  void resume(const Receipt& receipt, BootTime asked);
  /// Returns what `resume` needs.
  [[nodiscard]] Receipt receipt() const;
  [[nodiscard]] bool holds_node() const { return tenure_.has_value(); }

  [[nodiscard]] const Status& status() const { return status_; }
  /// Returns the namespace with the settings that were last read.
  [[nodiscard]] const Namespace& space() const { return config_.space; }
  /// Returns the nodes that both the namespace and the generator's options allow, if there are any.
  [[nodiscard]] std::optional<NodeRange> nodes() const;

 private:
  /// The phase says what the pending request is for.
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
    Holder self;  ///< Our holder record. Its token is the claim's, which begins each later token.
    Slot acknowledged;             ///< The slot that we wrote when we last got a grant.
    std::deque<std::string> sent;  ///< The tokens of the writes that we have sent since then.
    /// The slot that the next CAS expects. After a conflict or an unknown outcome it is unset, and
    /// the slot must be read again.
    std::optional<Version> current;
    std::string last_loss;  ///< The value of `Floor::loss` when `acknowledged` was written.
    /// `wall` is an upper bound on the store's clock at that write, and `boot` is when we sent it.
    Now store_time;
    bool lapsed = false;       ///< The wall clock has reached the grant's end since that write.
    bool sent_lapsed = false;  ///< The value of `lapsed` when the pending write was made.
    /// It comes from a client's receipt. The request may be late or doubled, and an earlier reply
    /// may be lost, so later writes can have followed that the tenure knows nothing of.
    bool resumed = false;
  };

  /// A node that cannot be claimed yet.
  struct Taken {
    std::uint32_t node = 0;
    std::chrono::milliseconds frees_in{};
    std::string holder;  ///< It is empty if the node has no holder and is only quarantined.
    std::string reserved_for{};
  };

  struct Search {
    std::uint64_t start = 0;
    std::uint64_t seen = 0;
    bool at_random = false;
    std::optional<BootTime> began{};
    std::optional<Taken> frees_first{};
    std::optional<Error> unreadable{};
  };

  // lease.cpp dispatches the inputs, and has what every phase shares.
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
  void follow_settings();
  [[nodiscard]] bool floor_in_order(const Snapshot& snapshot);
  [[nodiscard]] Holder reporting(Holder holder) const;
  [[nodiscard]] Tick wanted_mark() const;
  [[nodiscard]] std::chrono::milliseconds max_drift() const;
  [[nodiscard]] Tick tick_now() const { return tick_at(config_.space.layout, now_.wall); }

  // lease_claim.cpp finds a free node and takes it.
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

  // lease_hold.cpp renews and releases the node.
  void hold(Tenure& tenure);
  void on_renewal(Tenure& tenure, bool granted);
  void on_release(bool applied);
  Grant acknowledge(Tenure& tenure);

  // lease_doubt.cpp finds out what became of the node after a conflict or an unknown outcome.
  void on_own_slot(Tenure& tenure, const Snapshot& snapshot);
  void after_loss(Tenure& tenure, const Version& seen);
  void on_rollback(bool confirmed);
  void lose(const std::string& why);
  [[nodiscard]] bool written_by_twin(const Tenure& tenure, const Slot& slot) const;

  // lease_invariants.cpp checks the rules that every step must keep.
  void check_grant(const Input& input, const Grant& before) const;
  void check_write(Phase phase, const Slot& base, const Slot& desired) const;

  Config config_;
  Status status_;
  Jitter jitter_;
  StoreClock clock_;
  FloorCheck floor_;
  Phase phase_ = Phase::resting;
  BootTime wake_at_{};
  int failures_ = 0;        // The number of failures in a row.
  Namespace stored_space_;  // The namespace record as it was last read, and its bytes.
  std::string namespace_bytes_;
  std::set<std::uint32_t> passed_over_;  // The nodes whose unreadable slots have been reported.
  bool warned_of_end_ = false;
  bool warned_of_clock_ = false;

  Search search_;
  std::optional<Tenure> tenure_;
  Grant grant_;  // The last grant made. It can stay valid after its node is lost.
  std::optional<Tick> first_unused_;  // It is set once the word is sealed, and starts the release.

  BootTime sent_{};  // When the pending request was sent.
  bool asked_for_clock_ = false;
  std::uint32_t written_node_ = 0;
  Version written_;
  Slot claimed_from_;  // The slot that the pending claim replaces.

  Now now_{};  // The time of the step in progress.
  Actions actions_;
};

}  // namespace oncely
