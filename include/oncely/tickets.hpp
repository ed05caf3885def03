#pragma once

#include <oncely/event.hpp>
#include <oncely/result.hpp>
#include <oncely/ticket.hpp>

#include <chrono>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace oncely {

struct TicketsOptions {
  std::string namespace_name = "default";
  /// The first and smallest block. 1 keeps no tickets in hand: every `next` or `fill` asks the
  /// registry, so tickets rise in the order of the calls across all processes, and the `try_`
  /// calls always refuse.
  std::uint64_t block = 1000;
  /// Blocks grow to about 10 s of demand, but not beyond this. From `block` to 1,000,000,000.
  std::uint64_t max_block = 1'000'000'000;
  /// How long `next` waits for a block. Once an outage has lasted this long, it fails at once.
  std::chrono::milliseconds max_wait{5000};
  /// How long opening waits for an answer, and the bound on any later call. Several registries
  /// share it equally.
  std::chrono::milliseconds registry_timeout{5000};
  EventHandler on_event{};
  /// Asked every 50 ms, on the waiting thread, while a block is awaited. True gives up.
  std::function<bool()> cancelled{};
};

/// Counts are for this process: a forked child starts from zero.
struct TicketsStats {
  /// Whether tickets are in hand or, as far as is known, to be had.
  bool ready = false;
  std::uint64_t issued = 0;
  std::uint64_t in_hand = 0;  ///< What closing or a crash would leave as a gap.
  std::uint64_t blocks = 0;
  std::uint64_t block_size = 0;  ///< Of the last block.
  std::uint64_t waits = 0;       ///< How often a caller had to wait for a block.
  std::uint64_t refusals = 0;
  std::uint64_t registry_writes = 0;
  std::uint64_t registry_failures = 0;
  /// Why no registry gives a block, if none does.
  std::optional<Error> trouble;
};

/// Hands out the numbers of a named counter, each once. Unused ones are lost, and leave gaps.
///
/// It takes blocks from a registry on a background thread, the next when half of one is used.
/// Tickets rise within a generator for as long as it stays on one registry. Every member may be
/// called from any thread. In a forked child the `try_` calls refuse until a first `next` or `fill`
/// has fetched a block for that child.
class Tickets {
 public:
  using Options = TicketsOptions;
  using Stats = TicketsStats;

  /// One URL, or up to 8 in braces or in a vector. The first that works is used until it fails.
  /// Their counters must have one stride and distinct offsets.
  struct Urls {
    Urls(const char* url) : list{url} {}
    Urls(std::string_view url) : list{std::string(url)} {}
    Urls(std::string url) : list{std::move(url)} {}
    Urls(std::initializer_list<std::string> urls) : list(urls) {}
    Urls(std::vector<std::string> urls) : list(std::move(urls)) {}

    std::vector<std::string> list;
  };

  /// Fetches the first block. The counter must exist: `oncely counter init` creates it.
  static Result<Tickets> try_open(Urls urls, std::string_view counter, Options options = {});
  [[nodiscard]] static Tickets open(Urls urls, std::string_view counter, Options options = {});

  Tickets(Tickets&& other) noexcept;
  Tickets& operator=(Tickets&& other) noexcept;
  Tickets(const Tickets&) = delete;
  Tickets& operator=(const Tickets&) = delete;
  ~Tickets();

  /// With no ticket in hand, waits up to `max_wait` for a block. Throws Error.
  [[nodiscard]] Ticket next();
  /// Never waits for a registry.
  Result<Ticket> try_next() noexcept;
  /// Waits as `next` does, but for up to `max_wait` (48 h at most), and returns the error.
  Result<Ticket> try_next_for(std::chrono::milliseconds max_wait) noexcept;

  /// Waits as `next` does, for each block that it needs. If it throws, the places that it had
  /// reached hold good tickets and the rest are untouched.
  void fill(std::span<Ticket> tickets);
  /// Fills as much of `tickets` as it can without waiting.
  Filled try_fill(std::span<Ticket> tickets) noexcept;

  [[nodiscard]] Stats stats() const;

  /// Stops for good, waiting 3 s at most. The destructor does the same.
  void close() noexcept;

 private:
  class Dispenser;
  explicit Tickets(std::unique_ptr<Dispenser> dispenser) noexcept;

  std::unique_ptr<Dispenser> dispenser_;
};

}  // namespace oncely
