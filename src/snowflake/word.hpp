#pragma once

// The word is one atomic that holds a generator's node and its next unused position.
//
//     | node | tick, and a spare bit for the end of time | sequence |      0 means closed
//
// The word has this order for every layout, and the ID is composed afterwards. In a layout's own
// order, such as Sonyflake's, adding 1 could change the node. No open value of the word ever
// recurs, so a successful CAS proves that the word still belongs to the grant that `look` saw.

#include <oncely/id.hpp>
#include <oncely/layout.hpp>
#include <oncely/shortcut.hpp>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <span>

#include "layout/tick.hpp"
#include "protocol/lease.hpp"
#include "time/now.hpp"

namespace oncely {

/// A run is `count` consecutive positions on one node. `first` is packed like the word.
struct Run {
  std::uint64_t first = 0;
  std::uint64_t count = 0;
};

/// Says how a layout is packed into the word.
class WordFormat {
 public:
  explicit WordFormat(const Layout& layout) noexcept
      : layout_(layout),
        sequence_bits_(layout.sequence_bits()),
        node_at_(minted_time_bits(layout) + 1 + layout.sequence_bits()),
        time_shift_(layout.time_shift()),
        node_shift_(layout.node_shift()),
        sequence_shift_(layout.sequence_shift()),
        position_mask_((std::uint64_t{1} << node_at_) - 1),
        sequence_mask_((std::uint64_t{1} << sequence_bits_) - 1) {}

  [[nodiscard]] const Layout& layout() const noexcept { return layout_; }

  [[nodiscard]] std::uint64_t pack(std::uint32_t node, Tick tick) const noexcept {
    return std::uint64_t{node} << node_at_ | tick.count << sequence_bits_;
  }
  /// Returns the first position of `tick` on the node of `word`.
  [[nodiscard]] std::uint64_t move_to(std::uint64_t word, Tick tick) const noexcept {
    return (word & ~position_mask_) | tick.count << sequence_bits_;
  }
  [[nodiscard]] std::uint32_t node(std::uint64_t word) const noexcept {
    return static_cast<std::uint32_t>(word >> node_at_);
  }
  [[nodiscard]] Tick tick(std::uint64_t word) const noexcept {
    return {(word & position_mask_) >> sequence_bits_};
  }
  /// Returns the first tick that is wholly unused if `word` is the next unused position.
  [[nodiscard]] Tick first_unused(std::uint64_t word) const noexcept {
    return tick(word) + ((word & sequence_mask_) != 0 ? 1 : 0);
  }

  /// Returns how many positions of its tick come after `word`.
  [[nodiscard]] std::uint64_t left_after(std::uint64_t word) const noexcept {
    return ~word & sequence_mask_;
  }
  /// Returns the difference between the IDs of two neighbouring positions in one tick.
  [[nodiscard]] std::uint64_t stride() const noexcept {
    return std::uint64_t{1} << sequence_shift_;
  }

  [[nodiscard]] Id id(std::uint64_t word) const noexcept {
    return Id(tick(word).count << time_shift_ | std::uint64_t{node(word)} << node_shift_ |
              (word & sequence_mask_) << sequence_shift_);
  }

  /// Fills `ids` with the IDs of the consecutive positions that begin at `word`.
  void spell_out(std::uint64_t word, std::span<Id> ids) const noexcept {
    const std::uint64_t step = stride();
    while (!ids.empty()) {
      const std::size_t in_tick = std::min<std::uint64_t>(ids.size(), left_after(word) + 1);
      std::uint64_t value = id(word).value();
      for (Id& place : ids.first(in_tick)) {
        place = Id(value);
        value += step;
      }
      ids = ids.subspan(in_tick);
      word += in_tick;
    }
  }

 private:
  Layout layout_;
  int sequence_bits_;
  int node_at_;
  int time_shift_;
  int node_shift_;
  int sequence_shift_;
  std::uint64_t position_mask_;
  std::uint64_t sequence_mask_;
};

/// A Word whose bytes are all zero is closed, which is how a forked child finds it.
class Word {
 public:
  enum class Refusal : std::uint8_t { none, closed, fenced, past_grant, drift };

  struct View {
    std::uint64_t word = 0;
    Tick until;
    BootTime deadline;
    std::uint64_t drift_ticks = 0;
  };

  struct Plan {
    Run run;  ///< It is empty after a refusal.
    Refusal refusal = Refusal::none;
  };

  // To mint, any thread calls `look`, `plan` and `commit`, and starts over if the commit fails.

  /// The word must be loaded first. In the other order, a thread could pair the old node's `until`
  /// with the new node's word, and mint beyond the new grant. The first acquire keeps that order on
  /// a processor that reorders loads. The second makes the deadline at least as new as `until`.
  [[nodiscard]] View look() const noexcept {
    const std::uint64_t word = word_.load(std::memory_order_acquire);
    const Tick until = until_.load(std::memory_order_acquire);
    return {word, until, BootTime(deadline_.load(std::memory_order_relaxed)),
            drift_ticks_.load(std::memory_order_relaxed)};
  }

  /// Plans up to `want` positions. They begin at the word, or at the clock's tick if that is later.
  [[nodiscard, gnu::always_inline]] static Plan plan(const WordFormat& format, const View& view,
                                                     Now now, std::uint64_t want) noexcept {
    if (view.word == 0) return {{}, Refusal::closed};
    if (now.boot >= view.deadline) return {{}, Refusal::fenced};
    const Tick clock = tick_at(format.layout(), now.wall);
    const Tick tick = std::max(format.tick(view.word), clock);
    if (tick >= view.until) return {{}, Refusal::past_grant};
    const Tick limit = std::min(view.until, clock + view.drift_ticks + 1);
    if (tick >= limit) return {{}, Refusal::drift};
    const std::uint64_t first = std::max(view.word, format.move_to(view.word, clock));
    if (want == 1) return {{first, 1}};
    return {{first, std::min(want, format.move_to(view.word, limit) - first)}};
  }

  /// The release here pairs with the acquire in `close`. If a commit comes before a close, its view
  /// therefore holds nothing that was stored after that close, such as the next node's deadline.
  [[nodiscard]] bool commit(const View& view, Run run) noexcept {
    std::uint64_t expected = view.word;
    return word_.compare_exchange_strong(expected, run.first + run.count, std::memory_order_acq_rel,
                                         std::memory_order_relaxed);
  }

  /// Returns the rest of a committed run's last tick. While its reading of the clock stands, the
  /// thread may take from that without a new plan.
  [[nodiscard]] detail::RestOfTick rest_after(const WordFormat& format, const View& view,
                                              Run committed) noexcept {
    const std::uint64_t last = committed.first + committed.count - 1;
    return {&word_,
            &deadline_,
            view.deadline.time_since_epoch(),
            last + 1,
            format.left_after(last),
            format.id(last).value() - last * format.stride(),
            format.stride()};
  }

  // The calls below change the grant. Only one thread at a time may make them.

  void open(const WordFormat& format, const Grant& grant) noexcept {
    if (sealed_) return;
    // Close the word before `until` changes. Otherwise a thread could mint on the old node up to
    // the end of the new node's grant.
    close();
    extend(grant);
    // Start at `from` or above, or a clock that steps back would mint in the last holder's grant.
    // Also start above the old word, so that IDs keep rising and no value of the word recurs.
    const Tick start = std::max(grant.from, format.tick(closed_at_) + 1);
    if (start < end_tick(format.layout())) {
      // A thread that sees this word, or one that later commits made of it, sees the new grant too.
      word_.store(format.pack(grant.node, start), std::memory_order_release);
    }
  }

  void extend(const Grant& grant) noexcept {
    deadline_.store(grant.deadline.time_since_epoch(), std::memory_order_relaxed);
    drift_ticks_.store(grant.drift_ticks, std::memory_order_relaxed);
    until_.store(grant.until, std::memory_order_release);
  }

  /// Returns the word's last open value, or 0 if it has none. It must not run during `open`.
  [[nodiscard]] std::uint64_t last() const noexcept {
    const std::uint64_t word = word_.load(std::memory_order_acquire);
    return word != 0 ? word : closed_at_.load(std::memory_order_relaxed);
  }

  /// Makes a word that has never been open start above `last`. A forked child needs this.
  void continue_from(std::uint64_t last) noexcept { closed_at_ = last; }

  /// Closes the word for good. This must come before a release, because lowering the mark while a
  /// thread can still mint would hand that thread's ticks to the next holder.
  [[nodiscard]] Lease::Sealed seal(const WordFormat& format) noexcept {
    sealed_ = true;
    close();
    return {format.first_unused(closed_at_)};
  }

 private:
  void close() noexcept {
    const std::uint64_t last = word_.exchange(0, std::memory_order_acq_rel);
    if (last != 0) closed_at_ = last;
  }

  // Every mint writes the word and only reads the rest, so the word has a cache line of its own.
  alignas(128) std::atomic<std::uint64_t> word_{0};
  alignas(128) std::atomic<Tick> until_{};
  std::atomic<std::chrono::nanoseconds> deadline_{};  // It is a BootTime.
  std::atomic<std::uint64_t> drift_ticks_{0};
  std::atomic<std::uint64_t> closed_at_{0};
  bool sealed_ = false;

  static_assert(std::atomic<Tick>::is_always_lock_free &&
                std::atomic<std::chrono::nanoseconds>::is_always_lock_free);
};

}  // namespace oncely
