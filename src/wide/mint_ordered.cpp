// The generators whose IDs strictly increase across a process.
//
// A forked child or a resumed snapshot starts with a copy of their state. Continuing from that
// state would follow the same path as the other copy, and forgetting it would break the order. So
// when `random_era` changes, a generator moves on to a later millisecond with a fresh seed.

#include <oncely/ulid.hpp>
#include <oncely/uuid.hpp>

#include <atomic>
#include <mutex>
#include <thread>

#include "os/clocks.hpp"
#include "os/fork.hpp"
#include "os/wiped_mutex.hpp"
#include "wide/minting.hpp"
#include "wide/successor.hpp"

namespace oncely {
namespace {

using namespace wide;
using namespace std::chrono_literals;
constexpr auto relaxed = std::memory_order_relaxed;

/// If the clock is in the millisecond `ms`, sleeps until that millisecond ends. It does not wait
/// for a clock that has stepped back to an earlier millisecond.
void wait_out(std::uint64_t ms) noexcept {
  const auto left = unix_ms_field.time_of(ms + 1).time_since_epoch();
  const std::chrono::nanoseconds now = os::read_clock(CLOCK_REALTIME);
  if (std::chrono::floor<std::chrono::milliseconds>(now) + 1ms == left)
    std::this_thread::sleep_for(left - now);
}

template <typename T, typename Mint>
Filled fill_each(std::span<T> ids, Mint mint) noexcept {
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const Result<T> id = mint();
    if (!id) return {i, id.error()};
    ids[i] = *id;
  }
  return {ids.size(), std::nullopt};
}

// The state of uuid7 is one word that only grows: the last ID's millisecond and counter. Its 44
// bits of time outlast the kernel's clock. The counter starts in the lower half of its range.
//
// All threads agree on the order of one atomic's values, so relaxed accesses keep the IDs distinct
// and rising. Only `era` needs more: a thread that sees the new era must not continue the old word.
constexpr TimeField word_time{0, 1, 44};
constexpr unsigned counter_bits = 20;
constexpr std::uint64_t counter_mask = (std::uint64_t{1} << counter_bits) - 1;

struct alignas(64) Uuid7State {
  std::atomic<std::uint64_t> word{0};
  std::atomic<std::uint64_t> era{0};  // the `random_era` in which the counter was seeded
};
constinit Uuid7State uuid7_state;

/// Takes `count` values of the counter, if the clock has not passed the last ID's millisecond and
/// the counter has room. The caller must draw random bits first, since only a draw notices a fork.
inline bool continue_millisecond(WallTime now, std::uint64_t count, std::uint64_t& first) noexcept {
  if (uuid7_state.era.load(std::memory_order_acquire) != os::random_era.load(relaxed)) return false;
  std::uint64_t last = uuid7_state.word.load(relaxed);
  do {
    if (word_time.time_of(last >> counter_bits) < now ||
        (last & counter_mask) + count > counter_mask)
      return false;
  } while (!uuid7_state.word.compare_exchange_weak(last, last + count, relaxed));
  first = last + 1;
  return true;
}

/// Starts a new millisecond, unless another thread just did. Returns the first of `count` values.
[[gnu::noinline]] Result<std::uint64_t> open_millisecond(std::uint64_t count) noexcept {
  const std::uint64_t era = os::random_era;
  std::array<std::uint64_t, 1> seed{};
  if (!os::draw(seed, os::fast_now().wall)) return os::entropy_error();
  for (;;) {
    // The word is read before the check, so that only a word that failed the check is replaced.
    std::uint64_t last = uuid7_state.word.load(relaxed);
    std::uint64_t first = 0;
    if (continue_millisecond(os::wall_now(), count, first)) return first;
    wait_out(last >> counter_bits);
    const WallTime time = std::max(os::wall_now(), word_time.time_of((last >> counter_bits) + 1));
    if (!word_time.holds(time)) return clock_out_of_range();
    first = word_time.tick_at(time) << counter_bits | (seed[0] & counter_mask >> 1U);
    if (uuid7_state.word.compare_exchange_strong(last, first + count - 1, relaxed)) {
      uuid7_state.era.store(era, std::memory_order_release);
      return first;
    }
  }
}

inline Uuid uuid7_of(std::uint64_t word, std::uint64_t random) noexcept {
  return Uuid(uuid_bytes(7, word >> counter_bits, word >> 8U, word << 54U | random >> 10U));
}

// The state of uuid7_precise is the last ID's time, in 4,096ths of a millisecond. It has no seed.
constexpr std::uint64_t steps_per_ms = 4096;
alignas(64) constinit std::atomic<std::uint64_t> last_step{0};

// The state of monotonic_ulid. A fork zeroes this struct, but the child keeps `monotonic_ms`.
struct MonotonicState {
  os::WipedMutex mutex;
  std::atomic<std::uint64_t> era;
  Ulid last;
};
constinit std::atomic<std::uint64_t> monotonic_ms{0};

}  // namespace

Result<Uuid> try_uuid7() noexcept {
  const WallTime now = os::fast_now().wall;
  std::array<std::uint64_t, 1> random{};
  if (!os::draw(random, now)) [[unlikely]]
    return os::entropy_error();
  std::uint64_t word = 0;
  if (continue_millisecond(now, 1, word)) [[likely]]
    return uuid7_of(word, random[0]);
  const auto opened = open_millisecond(1);
  if (!opened) return opened.error();
  return uuid7_of(*opened, random[0]);
}

Filled try_fill_uuid7(std::span<Uuid> ids) noexcept {
  std::array<std::uint64_t, 31> random{};  // a run shares one clock reading and one CAS
  for (std::size_t done = 0; done < ids.size();) {
    const std::size_t count = std::min(ids.size() - done, random.size());
    const WallTime now = os::fast_now().wall;
    if (!os::draw(random, now)) return {done, os::entropy_error()};
    std::uint64_t word = 0;
    if (!continue_millisecond(now, count, word)) {
      const auto opened = open_millisecond(count);
      if (!opened) return {done, opened.error()};
      word = *opened;
    }
    for (std::size_t i = 0; i < count; ++i) ids[done++] = uuid7_of(word + i, random[i]);
  }
  return {ids.size(), std::nullopt};
}

Result<Uuid> try_uuid7_precise() noexcept {
  const std::int64_t signed_ns = os::read_clock(CLOCK_REALTIME).count();
  if (signed_ns < 0) return clock_out_of_range();
  std::array<std::uint64_t, 1> random{};
  if (!os::draw(random, WallTime(std::chrono::milliseconds(signed_ns / 1'000'000)))) {
    return os::entropy_error();
  }
  const auto ns = static_cast<std::uint64_t>(signed_ns);
  const std::uint64_t now =
      ns / 1'000'000 * steps_per_ms + ns % 1'000'000 * steps_per_ms / 1'000'000;
  std::uint64_t last = last_step.load(relaxed);
  std::uint64_t step = 0;
  do {
    step = std::max(last + 1, now);
  } while (!last_step.compare_exchange_weak(last, step, relaxed));
  if (step / steps_per_ms > now / steps_per_ms) wait_out(step / steps_per_ms - 1);
  return Uuid(uuid_bytes(7, step / steps_per_ms, step, random[0]));
}

Filled try_fill_uuid7_precise(std::span<Uuid> ids) noexcept {
  return fill_each(ids, try_uuid7_precise);
}

Result<Ulid> try_monotonic_ulid() noexcept {
  auto* state = os::process_wide<MonotonicState>();
  if (state == nullptr) return Error::fixed(ErrorCode::system, "out of memory");
  // Drawing and waiting can be slow, so they come before the lock is taken.
  std::array<std::uint64_t, 2> random{};
  if (!os::draw(random, os::fast_now().wall)) return os::entropy_error();
  if (state->era.load(relaxed) != os::random_era.load(relaxed))
    wait_out(monotonic_ms.load(relaxed));
  const WallTime now = os::fast_now().wall;

  const std::lock_guard lock(state->mutex);
  const std::uint64_t era = os::random_era.load(relaxed);
  const WallTime next_ms = unix_ms_field.time_of(monotonic_ms.load(relaxed) + 1);
  if (now < next_ms && state->era.load(relaxed) == era) {
    auto id = successor(state->last);
    if (!id) return id.error().with_retry_after(next_ms - now);
    state->last = *id;
    return id;
  }
  const WallTime time = std::max(now, next_ms);
  if (!unix_ms_field.holds(time)) return clock_out_of_range();
  monotonic_ms.store(unix_ms_field.tick_at(time), relaxed);
  state->era.store(era, relaxed);
  state->last = Ulid(ulid_bytes(unix_ms_field.tick_at(time), random[0], random[1]));
  return state->last;
}

Filled try_fill_monotonic_ulid(std::span<Ulid> ids) noexcept {
  return fill_each(ids, try_monotonic_ulid);
}

}  // namespace oncely
