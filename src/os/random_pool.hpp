#pragma once

// Random words without a system call. Each thread keeps a buffer of AES-256-CTR keystream, keyed
// from the kernel at every refill and erased as it is used.
//
// The kernel reseeds its own generator when a virtual machine is cloned, but tells a program
// nothing that is cheap to ask. So the buffer is good only for the millisecond in which it was
// filled, and a snapshot that wakes in any other draws from the kernel again.

#include <oncely/time.hpp>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace oncely::os {

/// Rises at `reseed()`, and in a forked child by the time that any draw succeeds. State that was
/// seeded in an earlier era may exist in another process too.
inline constinit std::atomic<std::uint64_t> random_era{1};

/// How many words a millisecond starts with. Most threads need no more before it is over.
inline constexpr std::size_t first_filling = 32;

/// It lives in WipedMemory, so a child finds it empty.
struct RandomPool {
  std::size_t left = 0;
  std::uint64_t era = 0;
  WallTime filled;
  std::array<std::uint64_t, 2045> words{};  // four pages in all
};

inline constinit thread_local RandomPool* random_pool = nullptr;

/// Refills this thread's pool and draws from it. Where the thread can have none, as while it exits,
/// it asks the kernel for the words themselves.
bool draw_slowly(std::uint64_t* words, std::size_t count, WallTime now) noexcept;

inline void take(RandomPool& pool, std::uint64_t* words, std::size_t count) noexcept {
  pool.left -= count;
  std::uint64_t* source = pool.words.data() + pool.left;
  for (std::size_t i = 0; i < count; ++i) {
    words[i] = source[i];
    source[i] = 0;
  }
}

/// False if the kernel gives no entropy: see `entropy_error()`.
template <std::size_t Count>
[[nodiscard]] inline bool draw(std::array<std::uint64_t, Count>& words, WallTime now) noexcept {
  static_assert(Count <= first_filling);
  RandomPool* pool = random_pool;
  if (pool == nullptr || pool->left < Count || pool->filled != now ||
      pool->era != random_era.load(std::memory_order_relaxed)) [[unlikely]] {
    // A copy, so that the caller's words can stay in registers.
    std::array<std::uint64_t, Count> fresh{};
    const bool drawn = draw_slowly(fresh.data(), Count, now);
    words = fresh;
    return drawn;
  }
  take(*pool, words.data(), Count);
  return true;
}

}  // namespace oncely::os
