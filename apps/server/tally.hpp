#pragma once

#include <oncely/error.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <string_view>

namespace oncely::server {

/// A number that one thread raises and any may read. With one writer, it needs no locked
/// instruction.
class Count {
 public:
  void add(std::uint64_t more = 1) { value_.store(get() + more, std::memory_order_relaxed); }
  [[nodiscard]] std::uint64_t get() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> value_{0};
};

struct Latencies {
  static constexpr std::array<std::int64_t, 9> bounds_ns{10'000,      50'000,      250'000,
                                                         1'000'000,   5'000'000,   25'000'000,
                                                         100'000'000, 500'000'000, 2'500'000'000};

  std::array<Count, bounds_ns.size() + 1> buckets;
  Count total_ns;

  void record(std::chrono::nanoseconds span) {
    const auto* bound = std::lower_bound(bounds_ns.begin(), bounds_ns.end(), span.count());
    buckets.at(static_cast<std::size_t>(bound - bounds_ns.begin())).add();
    total_ns.add(static_cast<std::uint64_t>(span.count()));
  }
};

enum class Protocol : std::uint8_t { http, resp };

inline constexpr std::array<std::string_view, 8> kind_names{
    "snowflake", "ticket", "uuid7", "uuid7-precise", "uuid4", "ulid", "ulid-monotonic", "ksuid"};

/// What one I/O thread has done.
struct Tally {
  std::array<Count, kind_names.size()> ids;
  std::array<Count, 64> refusals;      ///< By ErrorCode.
  std::array<Latencies, 2> latencies;  ///< By Protocol.
  Count connections_refused;
  Count unauthorised;
};

}  // namespace oncely::server
