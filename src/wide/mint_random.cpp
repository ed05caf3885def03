// The generators that keep no state. Their IDs hold only random bits, and perhaps a time.

#include <oncely/ksuid.hpp>
#include <oncely/ulid.hpp>
#include <oncely/uuid.hpp>

#include "wide/minting.hpp"

namespace oncely {
namespace {

using namespace wide;

// Each format has a time field, and makes an ID from a tick of that field and two random words.

struct RandomUuid7 {
  static constexpr TimeField field = unix_ms_field;
  static constexpr const char* limits = "a UUIDv7 holds a time from 1970-01-01 to 10889-08-02";
  static Uuid make(std::uint64_t tick, std::uint64_t a, std::uint64_t b) noexcept {
    return Uuid(uuid_bytes(7, tick, a, b));
  }
};

struct RandomUlid {
  static constexpr TimeField field = unix_ms_field;
  static constexpr const char* limits = "a ULID holds a time from 1970-01-01 to 10889-08-02";
  static Ulid make(std::uint64_t tick, std::uint64_t a, std::uint64_t b) noexcept {
    return Ulid(ulid_bytes(tick, a, b));
  }
};

struct RandomKsuid {
  static constexpr TimeField field = ksuid_field;
  static constexpr const char* limits =
      "a KSUID holds a time from 2014-05-13T16:53:20Z to 2150-06-19T23:21:35Z";
  static Ksuid make(std::uint64_t tick, std::uint64_t a, std::uint64_t b) noexcept {
    return Ksuid(ksuid_bytes(tick, a, b));
  }
};

template <typename Format>
using Made = decltype(Format::make(0, 0, 0));

Uuid uuid4_of(std::uint64_t a, std::uint64_t b) noexcept {
  return Uuid(uuid_bytes(4, a >> 16U, a, b));
}

template <typename Format>
inline Result<Made<Format>> one_at(WallTime time, WallTime now = os::fast_now().wall) noexcept {
  if (!Format::field.holds(time)) return Error::fixed(ErrorCode::invalid_argument, Format::limits);
  std::array<std::uint64_t, 2> random{};
  if (!os::draw(random, now)) [[unlikely]]
    return os::entropy_error();
  return Format::make(Format::field.tick_at(time), random[0], random[1]);
}

template <typename Format>
inline Result<Made<Format>> one_now() noexcept {
  const WallTime now = os::fast_now().wall;
  if (!Format::field.holds(now)) return clock_out_of_range();
  return one_at<Format>(now, now);
}

/// Calls `fill(run, now)` on short runs of `ids`, and reads the clock anew for each run.
template <typename T, typename Fill>
Filled fill_in_runs(std::span<T> ids, Fill fill) noexcept {
  constexpr std::size_t ids_per_clock_reading = 64;
  std::size_t done = 0;
  while (done < ids.size()) {
    const Filled run = fill(ids.subspan(done, std::min(ids.size() - done, ids_per_clock_reading)),
                            os::fast_now().wall);
    done += run.count;
    if (run.error) return {done, run.error};
  }
  return {done, std::nullopt};
}

template <typename T, typename Make>
Filled fill_run(std::span<T> run, WallTime now, Make make) noexcept {
  for (std::size_t i = 0; i < run.size(); ++i) {
    std::array<std::uint64_t, 2> random{};
    if (!os::draw(random, now)) [[unlikely]]
      return {i, os::entropy_error()};
    run[i] = make(random[0], random[1]);
  }
  return {run.size(), std::nullopt};
}

template <typename Format>
Filled fill_run_at(std::span<Made<Format>> run, WallTime time, WallTime now) noexcept {
  return fill_run(run, now, [tick = Format::field.tick_at(time)](std::uint64_t a, std::uint64_t b) {
    return Format::make(tick, a, b);
  });
}

template <typename Format>
Filled fill_at(std::span<Made<Format>> ids, WallTime time) noexcept {
  if (!Format::field.holds(time))
    return {0, Error::fixed(ErrorCode::invalid_argument, Format::limits)};
  return fill_in_runs(ids, [time](std::span<Made<Format>> run, WallTime now) {
    return fill_run_at<Format>(run, time, now);
  });
}

template <typename Format>
Filled fill_now(std::span<Made<Format>> ids) noexcept {
  return fill_in_runs(ids, [](std::span<Made<Format>> run, WallTime now) {
    if (!Format::field.holds(now)) return Filled{0, clock_out_of_range()};
    return fill_run_at<Format>(run, now, now);
  });
}

}  // namespace

Result<Uuid> try_uuid4() noexcept {
  std::array<std::uint64_t, 2> random{};
  if (!os::draw(random, os::fast_now().wall)) [[unlikely]]
    return os::entropy_error();
  return uuid4_of(random[0], random[1]);
}

Filled try_fill_uuid4(std::span<Uuid> ids) noexcept {
  return fill_in_runs(ids, [](std::span<Uuid> run, WallTime now) {
    return fill_run(run, now, [](std::uint64_t a, std::uint64_t b) { return uuid4_of(a, b); });
  });
}

Result<Ulid> try_ulid() noexcept { return one_now<RandomUlid>(); }
Result<Ksuid> try_ksuid() noexcept { return one_now<RandomKsuid>(); }

Filled try_fill_ulid(std::span<Ulid> ids) noexcept { return fill_now<RandomUlid>(ids); }
Filled try_fill_ksuid(std::span<Ksuid> ids) noexcept { return fill_now<RandomKsuid>(ids); }

Result<Uuid> try_uuid7_at(WallTime time) noexcept { return one_at<RandomUuid7>(time); }
Result<Ulid> try_ulid_at(WallTime time) noexcept { return one_at<RandomUlid>(time); }
Result<Ksuid> try_ksuid_at(WallTime time) noexcept { return one_at<RandomKsuid>(time); }

Filled try_fill_uuid7_at(std::span<Uuid> ids, WallTime time) noexcept {
  return fill_at<RandomUuid7>(ids, time);
}

Filled try_fill_ulid_at(std::span<Ulid> ids, WallTime time) noexcept {
  return fill_at<RandomUlid>(ids, time);
}

Filled try_fill_ksuid_at(std::span<Ksuid> ids, WallTime time) noexcept {
  return fill_at<RandomKsuid>(ids, time);
}

}  // namespace oncely
