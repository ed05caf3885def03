#pragma once

#include <oncely/error.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <vector>

#include "kinds/catalogue.hpp"
#include "server/protocols.hpp"

namespace oncely::server {

/// A number that one thread raises and any thread may read. Because it has only one writer, adding
/// to it needs no locked instruction.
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

  /// Counts `requests` that each took `span`.
  void record(std::chrono::nanoseconds span, std::uint64_t requests) {
    const auto* bound =
        std::ranges::find_if(bounds_ns, [&](auto ns) { return span.count() <= ns; });
    buckets.at(static_cast<std::size_t>(bound - bounds_ns.begin())).add(requests);
    total_ns.add(static_cast<std::uint64_t>(span.count()) * requests);
  }
};

/// The requests to one of Leaf's routes.
struct LeafCounts {
  Count answered;
  Count failed;
};

/// The replies to requests for grants and blocks.
struct GrantCounts {
  Count claimed;
  Count continued;
  Count released;
  Count blocks;
  Count refused;
};

/// The counts of one thread, for the metrics.
struct Tally {
  std::vector<Count> ids = std::vector<Count>(kinds().size());  ///< In the order of `kinds()`.
  std::array<Count, 64> refusals;                               ///< Indexed by ErrorCode.
  std::array<Latencies, protocols.size()> latencies;            ///< In the order of `protocols`.
  Count connections_refused;
  Count connections_evicted;
  Count unauthorised;
  LeafCounts leaf_segment;
  LeafCounts leaf_snowflake;
  GrantCounts grants;
};

}  // namespace oncely::server
