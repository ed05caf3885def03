#include <oncely/tickets.hpp>

#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "namespaces/finding.hpp"
#include "options/environment.hpp"
#include "os/fork.hpp"
#include "tickets/ticket_keeper.hpp"

namespace oncely {
namespace {

using namespace std::chrono_literals;

/// Fills the front of `tickets` and returns the rest.
std::span<Ticket> spell_out(const Block& run, std::span<Ticket> tickets) noexcept {
  std::uint64_t value = run.first;
  const std::uint64_t stride = run.stride;
  for (Ticket& ticket : tickets.first(run.count)) {
    ticket = Ticket(value);
    value += stride;
  }
  return tickets.subspan(run.count);
}

}  // namespace

/// What stands behind a Tickets: the word, and a keeper for each process that uses it.
class Tickets::Dispenser {
 public:
  explicit Dispenser(std::shared_ptr<TicketsConfig> config) : config_(std::move(config)) {}
  Dispenser(const Dispenser&) = delete;
  Dispenser& operator=(const Dispenser&) = delete;

  ~Dispenser() {
    os::wipe_if_forked();
    TicketKeeper* keeper = hot_.keeper;
    if (keeper == nullptr || keeper->close()) {
      delete keeper;
    } else {
      static_cast<void>(memory_.release());  // Leak the word, since the thread may still touch it.
    }
  }

  [[gnu::always_inline]] Block take(std::uint64_t want) noexcept {
    os::wipe_if_forked();
    return hot_.word.take(want);
  }

  [[gnu::noinline]] Result<Block> take_or_refuse(std::uint64_t want) noexcept {
    if (TicketKeeper* keeper = hot_.keeper) return keeper->take_or_refuse(want);
    if (closed_) return closed_error();
    return Error::fixed(ErrorCode::not_ready,
                        "this process was forked and has no block yet; next() or fill() gets one");
  }

  Result<Block> take_or_wait(std::uint64_t want, std::chrono::milliseconds max_wait) {
    return TRY(own_keeper())->take_or_wait(want, max_wait);
  }

  [[gnu::noinline]] Block wait_or_throw(std::uint64_t want) {
    return take_or_wait(want, config_->options.max_wait).value();
  }

  Result<TicketKeeper*> own_keeper() {
    os::wipe_if_forked();
    if (hot_.keeper == nullptr) {
      TicketKeeper::Registries registries;
      for (const RegistryAddress& address : config_->addresses) {
        registries.push_back(TRY(SharedRegistry::open(address)));
      }
      // Several threads of a child may get here at once. A lock could have been inherited held.
      auto fresh = std::make_unique<TicketKeeper>(config_, std::move(registries), hot_.word);
      TicketKeeper* none = nullptr;
      if (hot_.keeper.compare_exchange_strong(none, fresh.get())) {
        static_cast<void>(fresh.release());
      }
    }
    if (closed_) close();  // a close that came first found no keeper
    return hot_.keeper.load();
  }

  [[nodiscard]] Stats stats() const {
    os::wipe_if_forked();
    const TicketKeeper* keeper = hot_.keeper;
    return keeper != nullptr ? keeper->stats() : Stats();
  }

  void close() noexcept {
    os::wipe_if_forked();
    closed_ = true;
    if (TicketKeeper* keeper = hot_.keeper) keeper->close();
  }

 private:
  /// All that a forked child must not inherit. Zeros mean no block and no keeper.
  struct Hot {
    TicketWord word;
    std::atomic<TicketKeeper*> keeper{nullptr};
  };

  std::unique_ptr<os::WipedOnFork<Hot>> memory_ = std::make_unique<os::WipedOnFork<Hot>>();
  Hot& hot_ = **memory_;
  std::atomic<bool> closed_{false};
  const std::shared_ptr<TicketsConfig> config_;
};

Result<Tickets> Tickets::try_open(Urls urls, std::string_view counter, Options options) {
  return without_throwing([&]() -> Result<Tickets> {
    const auto config = std::make_shared<TicketsConfig>(
        TicketsConfig{{},
                      std::string(counter),
                      std::move(options),
                      std::vector<TicketsConfig::SharedPin>(urls.list.size())});
    const Options& chosen = config->options;
    for (const std::string& url : urls.list) {
      config->addresses.push_back(TRY(locate_registry(url, chosen.namespace_name)));
    }
    if (urls.list.empty() || urls.list.size() > 8) return bad_argument("give 1 to 8 registries");
    TRY(check_options(chosen));
    TRY(check_name("counter", counter));
    auto dispenser = std::make_unique<Dispenser>(config);
    TicketKeeper* keeper = TRY(dispenser->own_keeper());
    if (urls.list.size() == 1 && traits_of(config->addresses.front().location).creates_namespaces) {
      const auto registry = TRY(open_registry(config->addresses.front()));
      TRY(find_namespace(*registry, {}, chosen.registry_timeout, chosen.on_event,
                         chosen.cancelled));
    }
    TRY(keeper->await_start());
    return Tickets(std::move(dispenser));
  });
}

Tickets Tickets::open(Urls urls, std::string_view counter, Options options) {
  return try_open(std::move(urls), counter, std::move(options)).value();
}

Result<Tickets> Tickets::try_from_environment(std::string_view counter, Options options) {
  const std::string url = TRY(apply_environment(options));
  return try_open(url, counter, std::move(options));
}

Tickets Tickets::from_environment(std::string_view counter, Options options) {
  return try_from_environment(counter, std::move(options)).value();
}

Tickets::Tickets(std::unique_ptr<Dispenser> dispenser) noexcept
    : dispenser_(std::move(dispenser)) {}
Tickets::Tickets(Tickets&& other) noexcept = default;
Tickets& Tickets::operator=(Tickets&& other) noexcept = default;
Tickets::~Tickets() = default;

Ticket Tickets::next() {
  if (!dispenser_) moved_from_error().raise();
  if (const Block run = dispenser_->take(1); run.count > 0) [[likely]]
    return Ticket(run.first);
  return Ticket(dispenser_->wait_or_throw(1).first);
}

Result<Ticket> Tickets::try_next() noexcept {
  if (!dispenser_) return moved_from_error();
  if (const Block run = dispenser_->take(1); run.count > 0) [[likely]]
    return Ticket(run.first);
  return Ticket(TRY(dispenser_->take_or_refuse(1)).first);
}

Result<Ticket> Tickets::try_next_for(std::chrono::milliseconds max_wait) noexcept {
  if (!dispenser_) return moved_from_error();
  if (const Block run = dispenser_->take(1); run.count > 0) return Ticket(run.first);
  max_wait = std::clamp<std::chrono::milliseconds>(max_wait, 0ms, 48h);
  const Block run = TRY(without_throwing([&] { return dispenser_->take_or_wait(1, max_wait); }));
  return Ticket(run.first);
}

void Tickets::fill(std::span<Ticket> tickets) {
  if (!dispenser_) moved_from_error().raise();
  while (!tickets.empty()) {
    const Block run = dispenser_->take(tickets.size());
    tickets = spell_out(run.count > 0 ? run : dispenser_->wait_or_throw(tickets.size()), tickets);
  }
}

Filled Tickets::try_fill(std::span<Ticket> tickets) noexcept {
  if (!dispenser_) return {0, moved_from_error()};
  for (std::span<Ticket> rest = tickets; !rest.empty();) {
    Result<Block> run = dispenser_->take(rest.size());
    if (run->count == 0) run = dispenser_->take_or_refuse(rest.size());
    if (!run) return {tickets.size() - rest.size(), run.error()};
    rest = spell_out(*run, rest);
  }
  return {tickets.size(), std::nullopt};
}

Tickets::Stats Tickets::stats() const { return dispenser_ ? dispenser_->stats() : Stats(); }

void Tickets::close() noexcept {
  if (dispenser_) dispenser_->close();
}

}  // namespace oncely
