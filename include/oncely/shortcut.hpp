#pragma once

// The hot path of `Snowflake::next`. Nothing here is public, and any release may change it. It
// stands in a header so that it is compiled as a part of the program. In the library, which must
// also work inside a shared one, reaching a thread's own memory would make it a third slower.
//
// After a thread has minted an ID, nearly all its next IDs are in the same tick, by the same
// reading of the clock. So the thread remembers the rest of that tick, and takes from it for as
// long as the reading stands. src/snowflake/word.hpp describes the word and its positions.

#include <oncely/id.hpp>
#include <oncely/time.hpp>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <utility>

namespace oncely::detail {

/// Keeps the usual path free of jumps.
constexpr bool usually(bool condition) noexcept {
  return __builtin_expect(condition ? 1 : 0, 1) != 0;
}

/// On aarch64 the "cycles" are those of the system counter, which often runs at only 19 to 50 MHz.
inline std::uint64_t read_cycles() noexcept {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
  // With no ISB in front, the processor may take this reading early. `counter_lag` allows for that.
  // A kernel that works around a faulty counter traps the read and supplies the right value. Its
  // own clocks then need a system call too, so the trap is no reason to avoid the counter.
  std::uint64_t cycles = 0;
  __asm__ volatile("mrs %0, cntvct_el0" : "=r"(cycles));
  return cycles;
#else
  return 0;
#endif
}

/// The cycles for which a thread's own reading of the clocks stays right.
struct CycleSpan {
  std::uint64_t cycles = 0;     ///< The counter just before the clocks were read.
  std::uint64_t valid_for = 0;  ///< If it is 0, the counter is not used and must not be read.

  /// The difference is unsigned, so a counter that jumps either way ends the span.
  [[nodiscard]] bool stands() const noexcept { return read_cycles() - cycles < valid_for; }
};

/// Tells whether a reading of the cached clock has died or been replaced since it was loaded.
struct CachedReading {
  const std::atomic<std::uint32_t>* present_signal = nullptr;
  const std::atomic<WallTime>* present_wall = nullptr;
  std::uint32_t signal = 0;
  WallTime wall;

  [[nodiscard]] bool exists() const noexcept { return present_signal != nullptr; }
  /// `timer` is `*present_signal`.
  [[nodiscard]] bool stands(const std::atomic<std::uint32_t>& timer) const noexcept {
    if (timer.load(std::memory_order_relaxed) != signal) [[unlikely]]
      return false;
    return usually(present_wall->load(std::memory_order_relaxed) == wall);
  }
};

/// The positions that follow a committed run in its last tick. A new grant opens the word in a
/// later tick, so if the word is at one of these positions, it still has that run's grant.
struct RestOfTick {
  std::atomic<std::uint64_t>* word = nullptr;
  const std::atomic<std::chrono::nanoseconds>* present_deadline = nullptr;
  std::chrono::nanoseconds deadline{};
  std::uint64_t first = 0;
  std::uint64_t count = 0;
  /// The ID of a position is `id_offset + position * stride`, modulo 2^64.
  std::uint64_t id_offset = 0;
  std::uint64_t stride = 0;

  /// A fence changes the deadline, and so ends the rest at once.
  [[nodiscard]] bool holds(std::uint64_t position) const noexcept {
    if (position - first >= count) [[unlikely]]
      return false;
    return usually(present_deadline->load(std::memory_order_relaxed) == deadline);
  }

  /// Takes `position`, for which `holds` was true, unless the word has moved since. `from` is
  /// `*word`.
  [[nodiscard]] bool commit(std::atomic<std::uint64_t>& from, std::uint64_t position,
                            Id& id) const noexcept {
    const Id taken(id_offset + position * stride);
    if (!from.compare_exchange_strong(position, position + 1, std::memory_order_acq_rel))
        [[unlikely]]
      return false;
    id = taken;
    return true;
  }
};

struct alignas(128) Shortcut {
  std::uint64_t owner = 0;
  RestOfTick rest;
  CachedReading cached;  ///< The reading with which `rest` was planned, if it was a cached one.
  CycleSpan counted;     ///< Otherwise this has it.
};

struct Shortcuts {
  Shortcut latest;                   ///< Its fixed address makes it the quickest to reach.
  std::array<Shortcut, 4> by_owner;  ///< These serve a thread that alternates between generators.
};

extern constinit thread_local Shortcuts shortcuts;

/// Names a generator or a pool. Unlike an address, its number is never used for another.
class ShortcutOwner {
 public:
  ShortcutOwner() noexcept;
  ShortcutOwner(ShortcutOwner&& other) noexcept : number_(std::exchange(other.number_, nobody)) {}
  ShortcutOwner& operator=(ShortcutOwner&& other) noexcept {
    number_ = std::exchange(other.number_, nobody);
    return *this;
  }
  ShortcutOwner(const ShortcutOwner&) = delete;
  ShortcutOwner& operator=(const ShortcutOwner&) = delete;
  ~ShortcutOwner() = default;

  void remember(const RestOfTick& rest, const CachedReading& cached,
                CycleSpan counted) const noexcept {
    if (!cached.exists() && counted.valid_for == 0) return;
    Shortcut& latest = shortcuts.latest;
    if (latest.owner != number_) place_of(latest.owner) = latest;
    latest = {number_, rest, cached, counted};
  }

  /// Mints from what this thread remembers. If it returns false, mint in the ordinary way.
  ///
  /// Its caller must never be inlined. A compiler keeps the address of `shortcuts` across other
  /// calls, so a fiber or a coroutine that has moved to another thread would use the old thread's.
  [[nodiscard, gnu::always_inline]] bool take(Id& id) const noexcept {
    return usually(shortcuts.latest.owner == number_) && take_by(shortcuts.latest, id);
  }

  /// Does the same with what the thread remembered before it turned to another generator.
  [[nodiscard]] bool take_earlier(Id& id) const noexcept {
    const Shortcut& way = place_of(number_);
    return shortcuts.latest.owner != number_ && way.owner == number_ && take_by(way, id);
  }

 private:
  static constexpr std::uint64_t nobody = ~std::uint64_t{0};

  [[nodiscard, gnu::always_inline]] static bool take_by(const Shortcut& way, Id& id) noexcept {
    // After an atomic load the compiler would load these two again, which costs a tenth more.
    std::atomic<std::uint64_t>& word = *way.rest.word;
    const std::atomic<std::uint32_t>* signal = way.cached.present_signal;
    if (usually(signal != nullptr)) {
      // The word comes before the cached clock, because a forked child has only the former.
      const std::uint64_t position = word.load(std::memory_order_acquire);
      return way.rest.holds(position) && way.cached.stands(*signal) &&
             way.rest.commit(word, position, id);
    }
    if (!usually(way.counted.stands())) return false;
    const std::uint64_t position = word.load(std::memory_order_acquire);
    return way.rest.holds(position) && way.rest.commit(word, position, id);
  }

  static Shortcut& place_of(std::uint64_t owner) noexcept {
    return shortcuts.by_owner[owner % shortcuts.by_owner.size()];
  }

  std::uint64_t number_;
};

}  // namespace oncely::detail
