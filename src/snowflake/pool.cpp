// A pool only chooses which of its generators mints. It has no part in why no ID repeats.

#include <oncely/snowflake_pool.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <vector>

#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "options/environment.hpp"
#include "os/thread_number.hpp"
#include "snowflake/minter.hpp"

namespace oncely {

using std::chrono::milliseconds;

class SnowflakePool::Members {
 public:
  using Minter = Snowflake::Minter;
  using Owner = detail::ShortcutOwner;

  Members() = default;
  Members(const Members&) = delete;
  Members& operator=(const Members&) = delete;
  ~Members() { close(); }

  /// Starts every claim before it waits for any, so that the claims overlap.
  Result<void> claim(const SnowflakeConfig& config, const std::shared_ptr<SharedRegistry>& registry,
                     std::size_t nodes) {
    generators.reserve(nodes);
    while (generators.size() < nodes) {
      generators.push_back(Snowflake(std::make_unique<Minter>(config), config.space.layout));
      TRY(generators.back().minter_->start_claim(registry));
    }
    for (const Snowflake& generator : generators) {
      Result<void> claimed = generator.minter_->claim(registry);
      if (claimed) continue;
      const auto got = std::ranges::count_if(generators, has_node);
      if (got == 0 || claimed.error().code() != ErrorCode::no_free_node) return claimed;
      return Error(ErrorCode::no_free_node,
                   fmt::format("only {} of the {} nodes that were asked for could be had, and they "
                               "are given back; ask for fewer. The next one {}",
                               got, nodes, claimed.error().message()));
    }
    return {};
  }

  /// Returns at least one position, or the reason for refusing. It does not wait.
  Result<Run> take_or_refuse(std::uint64_t want, const Owner& owner) noexcept {
    const Choice choice = choose(want, owner);
    return choice.run ? choice.run : choice.minter->counted(choice.run.error());
  }

  Result<Run> take_or_wait(std::uint64_t want, const Owner& owner,
                           std::optional<milliseconds> max_wait = {}) {
    Choice choice = choose(want, owner);
    if (!choice.run && choice.run.error().code() == ErrorCode::not_ready) {
      if (const auto claimed = claim_in_child(*choice.minter); !claimed)
        return choice.minter->counted(claimed.error());
      choice = choose(want, owner);
    }
    if (choice.run) return choice.run;
    return choice.minter->take_or_wait(std::min(want, tick_size()), max_wait);
  }

  [[nodiscard]] const WordFormat& format() const noexcept { return minter(0).format(); }

  /// Closes the generators in groups, so that a slow registry has the time to release them all. If
  /// a group takes all its time, the registry is not answering, and the rest close together.
  void close() noexcept {
    std::size_t group_size = 64;
    for (std::span<Snowflake> rest(generators); !rest.empty();) {
      const std::span<Snowflake> group = rest.first(std::min(group_size, rest.size()));
      const BootTime began = os::boot_now();
      for (const Snowflake& generator : group) generator.minter_->start_closing();
      for (Snowflake& generator : group) generator.close();
      if (os::boot_now() - began >= Keeper::release_time) group_size = rest.size();
      rest = rest.subspan(group.size());
    }
  }

  std::vector<Snowflake> generators;

 private:
  struct Choice {
    Minter* minter;
    Result<Run> run;
  };

  static bool has_node(const Snowflake& generator) noexcept {
    return generator.minter_->has_node();
  }

  /// Starts every claim, and waits for any one, since the namespace may lack room for all.
  Result<void> claim_in_child(Minter& own) {
    const auto registry = TRY(SharedRegistry::open(own.address()));
    for (const Snowflake& generator : generators) TRY(generator.minter_->start_claim(registry));
    return own.claim(nullptr, [this] { return std::ranges::any_of(generators, has_node); });
  }

  [[nodiscard]] Minter& minter(std::size_t turn) const noexcept {
    return *generators[turn % generators.size()].minter_;
  }

  [[nodiscard]] std::uint64_t tick_size() const noexcept {
    return std::uint64_t{1} << format().layout().sequence_bits();
  }

  /// Takes up to a tick's worth of positions. If every node refuses, it returns the one whose
  /// refusal ends first.
  Choice choose(std::uint64_t want, const Owner& owner) noexcept {
    want = std::min(want, tick_size());
    std::atomic<Minter*>& seat = seats_[os::thread_number()];
    Minter* own = seat.load(std::memory_order_relaxed);
    // Taking the nodes in turn keeps threads apart, and spreads any borrowing evenly.
    if (own == nullptr || own->would_borrow(want)) seat = own = &minter(next_turn_++);
    if (const Run run = own->take(want, &owner); run.count > 0) [[likely]]
      return {own, run};
    Choice best{own, own->attempt(want)};
    if (best.run) return best;
    const std::size_t first = next_turn_++;
    for (std::size_t turn = first; turn < first + generators.size(); ++turn) {
      Choice other{&minter(turn), minter(turn).attempt(want)};
      if (other.run) {
        seat = other.minter;
        return other;
      }
      if (wait_of(other) < wait_of(best)) best = other;
    }
    return best;
  }

  static milliseconds wait_of(const Choice& refused) noexcept {
    return refused.run.error().retry_after().value_or(milliseconds::max());
  }

  // Each thread's minter, by the thread's number.
  std::array<std::atomic<Minter*>, os::thread_numbers> seats_{};
  std::atomic<std::size_t> next_turn_{0};
};

namespace {

Result<void> check_room(const SnowflakeConfig& config, std::size_t nodes) {
  const std::optional<NodeRange> chosen = wanted_nodes(config.options);
  const NodeRange range = chosen.value_or(config.space.nodes);
  if (nodes <= size_of(range)) return {};
  const char* remedy = chosen ? "give a larger range of nodes"
                       : nodes - 1 > config.space.layout.max_node()
                           ? "use a layout with more node bits"
                           : "give it more with `oncely registry set --nodes`";
  return bad_argument(fmt::format(
      "{} generators need a node each, but {} only {}; ask for fewer, or {}", nodes,
      chosen ? "the options allow" : config.address.location.describe() + " owns",
      size_of(range) == 1 ? fmt::format("node {}", range.first) : "the nodes " + describe(range),
      remedy));
}

}  // namespace

Result<SnowflakePool> SnowflakePool::try_open(std::string_view url, std::size_t nodes,
                                              Options options) {
  return without_throwing([&]() -> Result<SnowflakePool> {
    if (nodes < 1 || nodes > most_nodes)
      return bad_argument(fmt::format("a pool has from 1 to 1,024 nodes, not {}", nodes));
    auto address = TRY(locate_registry(url, options.namespace_name));
    const auto registry = TRY(SharedRegistry::open(address));
    const auto config = TRY(resolve_config(*registry, std::move(address), std::move(options)));
    TRY(check_room(config, nodes));
    auto members = std::make_unique<Members>();
    TRY(members->claim(config, registry, nodes));
    return SnowflakePool(std::move(members), config.space.layout);
  });
}

SnowflakePool SnowflakePool::open(std::string_view url, std::size_t nodes, Options options) {
  return try_open(url, nodes, std::move(options)).value();
}

Result<SnowflakePool> SnowflakePool::try_from_environment(std::size_t nodes, Options options) {
  const std::string url = TRY(apply_environment(options));
  return try_open(url, nodes, std::move(options));
}

SnowflakePool SnowflakePool::from_environment(std::size_t nodes, Options options) {
  return try_from_environment(nodes, std::move(options)).value();
}

SnowflakePool::SnowflakePool(std::unique_ptr<Members> members, const Layout& layout) noexcept
    : members_(std::move(members)), layout_(layout) {}
SnowflakePool::SnowflakePool(SnowflakePool&& other) noexcept = default;
SnowflakePool& SnowflakePool::operator=(SnowflakePool&& other) noexcept = default;
SnowflakePool::~SnowflakePool() = default;

Id SnowflakePool::next_in_full() {
  if (!members_) moved_from_error().raise();
  if (Id id; owner_.take_earlier(id)) return id;
  return members_->format().id(members_->take_or_wait(1, owner_).value().first);
}

Result<Id> SnowflakePool::try_next_in_full() noexcept {
  if (!members_) return moved_from_error();
  if (Id id; owner_.take_earlier(id)) return id;
  return members_->format().id(TRY(members_->take_or_refuse(1, owner_)).first);
}

Result<Id> SnowflakePool::try_next_for(milliseconds max_wait) noexcept {
  if (!members_) return moved_from_error();
  if (Id id; owner_.take(id)) return id;
  const Run run =
      TRY(without_throwing([&] { return members_->take_or_wait(1, owner_, max_wait); }));
  return members_->format().id(run.first);
}

void SnowflakePool::fill(std::span<Id> ids) {
  if (!members_) moved_from_error().raise();
  while (!ids.empty()) {
    const Run run = members_->take_or_wait(ids.size(), owner_).value();
    members_->format().spell_out(run.first, ids.first(run.count));
    ids = ids.subspan(run.count);
  }
}

Filled SnowflakePool::try_fill(std::span<Id> ids) noexcept {
  if (!members_) return {0, moved_from_error()};
  if (ids.size() == 1 && owner_.take(ids.front())) return {1, std::nullopt};
  for (std::size_t count = 0; count < ids.size();) {
    const Result<Run> run = members_->take_or_refuse(ids.size() - count, owner_);
    if (!run) return {count, run.error()};
    members_->format().spell_out(run->first, ids.subspan(count, run->count));
    count += run->count;
  }
  return {ids.size(), std::nullopt};
}

std::span<Snowflake> SnowflakePool::generators() noexcept {
  return members_ ? std::span(members_->generators) : std::span<Snowflake>();
}

std::span<const Snowflake> SnowflakePool::generators() const noexcept {
  return members_ ? std::span(members_->generators) : std::span<Snowflake>();
}

void SnowflakePool::close() noexcept {
  if (members_) members_->close();
}

}  // namespace oncely
