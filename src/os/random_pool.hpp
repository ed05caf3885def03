#pragma once

// Gives random words without a system call. Each thread keeps a buffer of AES-256-CTR keystream,
// which gets a new key from the kernel at every refill and is erased as it is used.
//
// The kernel reseeds its own generator when a virtual machine is cloned, but a program has no cheap
// way to learn of that. So a buffer is used only in the millisecond in which it was filled, and a
// snapshot that wakes in any other millisecond asks the kernel again.

#include <oncely/time.hpp>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "os/fork.hpp"

namespace oncely::os {

/// The era rises at each `reseed()`, and in a forked child before its first draw succeeds. State
/// that was seeded in an earlier era may also exist in another process, and must not be used.
/// Relaxed loads are enough: each thread of a child makes its first draw through `draw_slowly`,
/// which orders the rise before it.
inline constinit std::atomic<std::uint64_t> random_era{1};

/// How many words a millisecond's first refill takes from the kernel. Most threads need no more.
inline constexpr std::size_t first_filling = 32;

/// One thread's buffer. It lives in WipedMemory, so a forked child finds it empty.
struct RandomPool {
  std::size_t left = 0;
  std::uint64_t era = 0;
  WallTime filled;
  std::array<std::uint64_t, 2045> words{};  // 16 KiB in all
};

inline constinit thread_local RandomPool* random_pool = nullptr;

/// Refills this thread's pool and draws from it. If the thread cannot have a pool, for example
/// because it is exiting, the words come straight from the kernel.
bool draw_slowly(std::uint64_t* words, std::size_t count, WallTime now) noexcept;

inline void take(RandomPool& pool, std::uint64_t* words, std::size_t count) noexcept {
  pool.left -= count;
  std::uint64_t* source = pool.words.data() + pool.left;
  for (std::size_t i = 0; i < count; ++i) {
    words[i] = source[i];
    source[i] = 0;
  }
}

/// Fills `words` with random bits. Returns false if the kernel gives none: see `entropy_error()`.
template <std::size_t Count>
[[nodiscard]] inline bool draw(std::array<std::uint64_t, Count>& words, WallTime now) noexcept {
  static_assert(Count <= first_filling);
  wipe_if_forked();
  RandomPool* pool = random_pool;
  if (pool == nullptr || pool->left < Count || pool->filled != now ||
      pool->era != random_era.load(std::memory_order_relaxed)) [[unlikely]] {
    // Drawing into a copy lets the caller's words stay in registers on the fast path.
    std::array<std::uint64_t, Count> fresh{};
    const bool drawn = draw_slowly(fresh.data(), Count, now);
    words = fresh;
    return drawn;
  }
  take(*pool, words.data(), Count);
  return true;
}

}  // namespace oncely::os
