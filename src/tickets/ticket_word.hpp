#pragma once

// Inside a process no ticket repeats, because one atomic position only grows and each position
// stands for one ticket of one block. Nothing here needs a thread, so a simulator can interleave
// `look` and `commit` as it likes.

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <optional>

#include "protocol/counter.hpp"

namespace oncely {

/// A TicketWord whose bytes are all zero gives no ticket, which is how a forked child finds it.
class TicketWord {
 public:
  struct View {
    std::uint64_t position = 0;
    std::uint64_t limit = 0;
    std::uint64_t origin = 0;  ///< A ticket is `origin + position * stride`, modulo 2^64.
    std::uint64_t stride = 0;
  };

  /// The order of the loads matters. It makes `origin` and `stride` at least as new as `limit`.
  /// They can be newer only if the position has reached that limit, and then `commit` fails.
  [[nodiscard, gnu::always_inline]] View look() const noexcept {
    return {position(), limit_.load(std::memory_order_acquire),
            origin_.load(std::memory_order_relaxed), stride_.load(std::memory_order_relaxed)};
  }

  /// Plans up to `want` tickets, or none at the limit. They are the caller's if `commit` succeeds.
  [[nodiscard]] static constexpr Block plan(const View& view, std::uint64_t want) noexcept {
    if (view.position >= view.limit) return {};
    return {view.origin + view.position * view.stride, view.stride,
            std::min(want, view.limit - view.position)};
  }

  /// The release here pairs with the acquire in `position`, by which the stock sees a block used
  /// up. If one of the two were relaxed, aarch64 could give `look` the next block's origin for a
  /// position of this block, and the ticket could be another process's.
  [[nodiscard, gnu::always_inline]] bool commit(const View& view, const Block& run) noexcept {
    std::uint64_t expected = view.position;
    return position_.compare_exchange_strong(expected, expected + run.count,
                                             std::memory_order_acq_rel, std::memory_order_relaxed);
  }

  /// This hot path has no lock, allocation or system call.
  [[gnu::always_inline]] Block take(std::uint64_t want) noexcept {
    for (;;) {
      const View view = look();
      const Block run = plan(view, want);
      if (run.count == 0 || commit(view, run)) [[likely]]
        return run;
    }
  }

  /// Returns how many tickets have been taken.
  [[nodiscard]] std::uint64_t position() const noexcept {
    return position_.load(std::memory_order_acquire);
  }

 private:
  friend class TicketStock;

  alignas(128) std::atomic<std::uint64_t> position_{0};
  alignas(128) std::atomic<std::uint64_t> limit_{0};
  std::atomic<std::uint64_t> origin_{0};
  std::atomic<std::uint64_t> stride_{0};
};

/// A stock holds the word's block and a spare. Only one thread at a time may call it, while any
/// number of threads take tickets from the word.
///
/// The word's limit is first set halfway through a block. The thread that reaches that limit calls
/// the stock, which then wants a spare. So the hot path needs no test for a block that runs low.
class TicketStock {
 public:
  explicit TicketStock(TicketWord& word) noexcept : word_(word) {}

  [[nodiscard]] bool wants_block() const noexcept { return !closed_ && !spare_ && limit_ == end_; }

  /// Keeps `block` as the spare if `wants_block` is true, and drops it otherwise.
  void add(const Block& block) noexcept {
    if (wants_block()) spare_ = block;
  }

  /// Moves the limit on if the word has reached it. It returns false if no ticket is left.
  bool advance() noexcept {
    if (closed_) return false;
    // Changing the origin any sooner would let a thread pair an old position with the new block.
    if (word_.position() < limit_) return true;
    if (limit_ < end_) {
      limit_ = end_;
    } else if (spare_) {
      word_.origin_.store(spare_->first - end_ * spare_->stride, std::memory_order_relaxed);
      word_.stride_.store(spare_->stride, std::memory_order_relaxed);
      limit_ = end_ + (spare_->count + 1) / 2;
      end_ += spare_->count;
      spare_.reset();
    } else {
      return false;
    }
    word_.limit_.store(limit_, std::memory_order_release);
    return true;
  }

  /// Works like `TicketWord::take`, but moves the limit, and so fails only if no ticket is in hand.
  Block take(std::uint64_t want) noexcept {
    while (advance()) {
      if (const Block run = word_.take(want); run.count > 0) return run;
    }
    return {};
  }

  [[nodiscard]] std::uint64_t in_hand() const noexcept {
    return closed_ ? 0 : end_ - word_.position() + (spare_ ? spare_->count : 0);
  }

  void close() noexcept {
    closed_ = true;
    word_.limit_.store(0, std::memory_order_release);
  }

 private:
  TicketWord& word_;
  std::uint64_t limit_ = 0;
  std::uint64_t end_ = 0;  // The first position after the word's block.
  std::optional<Block> spare_;
  bool closed_ = false;
};

}  // namespace oncely
