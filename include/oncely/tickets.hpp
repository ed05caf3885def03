#pragma once

#include <oncely/event.hpp>
#include <oncely/namespace_name.hpp>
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
  /// The ID space in the registry. It is "default" unless another is given.
  NamespaceName namespace_name = NamespaceName::unset();
  /// The size of the first block of tickets, which is also the smallest. With a block of 1, the
  /// generator keeps no tickets in hand. Every `next` or `fill` then asks the registry, so tickets
  /// rise in the order of the calls across all processes, and the `try_` calls always refuse.
  std::uint64_t block = 1000;
  /// The size of the largest block, from `block` to 1,000,000,000. Up to this size, blocks grow
  /// until one covers about 10 s of demand.
  std::uint64_t max_block = 1'000'000'000;
  /// How long `next` waits for a block. Once an outage has lasted this long, `next` fails at once.
  std::chrono::milliseconds max_wait{5000};
  /// How long opening waits for the registry's first answer, and how long any later call to the
  /// registry may take. Several registries share this time equally.
  std::chrono::milliseconds registry_timeout{5000};
  EventHandler on_event{};
  /// A thread that waits for a block calls this every 50 ms, and gives up if it returns true.
  std::function<bool()> cancelled{};
};

/// The counts cover this process alone, so a forked child starts from zero.
struct TicketsStats {
  /// Whether tickets are in hand, or a registry is expected to give a block.
  bool ready = false;
  std::uint64_t issued = 0;
  std::uint64_t in_hand = 0;  ///< Fetched but not issued. Closing or a crash would lose these.
  std::uint64_t blocks = 0;
  std::uint64_t block_size = 0;  ///< The size of the last block.
  std::uint64_t waits = 0;       ///< How often a caller had to wait for a block.
  std::uint64_t refusals = 0;
  std::uint64_t registry_writes = 0;  ///< On `oncely://`, it counts the requests to the service.
  std::uint64_t registry_failures = 0;
  /// The error that keeps every registry from giving a block, if there is one.
  std::optional<Error> trouble;
};

/// Hands out each number of a named counter at most once. Numbers that a generator has fetched and
/// not handed out are lost, and leave gaps.
///
/// The generator fetches blocks of tickets from a registry on a background thread, and asks for the
/// next block when half of one is used. Tickets rise within a generator for as long as it stays on
/// one registry. Every member may be called from any thread. In a forked child, the `try_` calls
/// refuse until a first `next` or `fill` has fetched a block for that child.
class Tickets {
 public:
  using Options = TicketsOptions;
  using Stats = TicketsStats;

  /// One registry URL, or up to 8 in braces or in a vector. The generator uses the first registry
  /// that works, until it fails. The counters in them must have equal strides and distinct offsets.
  struct Urls {
    Urls(const char* url) : list{url} {}
    Urls(std::string_view url) : list{std::string(url)} {}
    Urls(std::string url) : list{std::move(url)} {}
    Urls(std::initializer_list<std::string> urls) : list(urls) {}
    Urls(std::vector<std::string> urls) : list(std::move(urls)) {}

    std::vector<std::string> list;
  };

  /// Opens a generator and fetches its first block. Create the counter beforehand, with `oncely
  /// counter init`.
  static Result<Tickets> try_open(Urls urls, std::string_view counter, Options options = {});
  [[nodiscard]] static Tickets open(Urls urls, std::string_view counter, Options options = {});

  /// Opens a generator on the one registry that `ONCELY_REGISTRY` names, and fails if that is
  /// unset. The options' variables, such as `ONCELY_BLOCK`, override `options`. The exception is
  /// the namespace: if `options` and `ONCELY_NAMESPACE` name different ones, opening fails.
  static Result<Tickets> try_from_environment(std::string_view counter, Options options = {});
  [[nodiscard]] static Tickets from_environment(std::string_view counter, Options options = {});

  Tickets(Tickets&& other) noexcept;
  Tickets& operator=(Tickets&& other) noexcept;
  Tickets(const Tickets&) = delete;
  Tickets& operator=(const Tickets&) = delete;
  ~Tickets();

  /// Returns one ticket. If none is in hand, it waits up to `max_wait` for a block. Throws Error.
  [[nodiscard]] Ticket next();
  /// Returns a ticket that is in hand, or the refusal. It never waits for a registry.
  Result<Ticket> try_next() noexcept;
  /// Waits as `next` does, but for up to `max_wait` (48 h at most), and returns the error.
  Result<Ticket> try_next_for(std::chrono::milliseconds max_wait) noexcept;

  /// Fills `tickets`, and waits as `next` does for each block that it needs. If it throws, the
  /// places that it had reached hold good tickets, and the rest are untouched.
  void fill(std::span<Ticket> tickets);
  /// Fills as much of `tickets` as it can without waiting.
  Filled try_fill(std::span<Ticket> tickets) noexcept;

  [[nodiscard]] Stats stats() const;

  /// Stops the generator for good, waiting 3 s at most. The destructor closes the generator too.
  void close() noexcept;

 private:
  class Dispenser;
  explicit Tickets(std::unique_ptr<Dispenser> dispenser) noexcept;

  std::unique_ptr<Dispenser> dispenser_;
};

}  // namespace oncely
