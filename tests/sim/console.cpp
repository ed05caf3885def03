#include "sim/console.hpp"

#include <algorithm>

#include "admin/recover.hpp"

namespace oncely::sim {
namespace {

using namespace std::chrono_literals;

Console* console = nullptr;

}  // namespace

class Console::Connection final : public Registry {
 public:
  // On an embedded store, a command starts no threads.
  Connection(Console& owner, Store& store, bool direct)
      : Registry(
            {store.location().registry, "default",
             std::make_shared<detail::RegistryTraits>(detail::RegistryTraits{.embedded = true})}),
        console_(owner),
        store_(store),
        direct_(direct) {}

  Result<Snapshot> read(const Read& request, const Deadline& deadline) override {
    return direct_ ? store_.read(request, deadline) : std::get<Result<Snapshot>>(call(request));
  }
  Result<Written> cas(const Write& request, const Deadline& deadline) override {
    return direct_ ? store_.cas(request, deadline) : std::get<Result<Written>>(call(request));
  }

 private:
  Network::Reply call(Network::Request request) {
    Stage& stage = console_.stage_;
    const auto reply = std::make_shared<std::optional<Network::Reply>>();
    stage.network.call(console_.operator_, store_, std::move(request),
                       [reply](Network::Reply answer) { *reply = std::move(answer); });
    // The request of an interrupted command is still on its way.
    if (auto& left = console_.calls_left; left && (*left)-- == 0) throw Interruption();
    while (!*reply) stage.world.advance(Span::max());
    return std::move(reply->value());
  }

  Console& console_;
  Store& store_;
  bool direct_;
};

Console::Console(Stage& stage) : stage_(stage) { console = this; }

Console::~Console() { console = nullptr; }

Access Console::access_to(Store& store) {
  return {[this, &store] {
            return std::unique_ptr<Registry>(std::make_unique<Connection>(*this, store, false));
          },
          std::chrono::ceil<std::chrono::milliseconds>(stage_.beat + 1s),
          {},
          [this](const std::string& message) {
            stage_.world.note("operator", "is told: {}", notes.emplace_back(message));
          }};
}

void Console::recover(Store& store, Span error) {
  clock_error = error;
  oncely::recover({[this, &store] {
    return std::unique_ptr<Registry>(std::make_unique<Connection>(*this, store, true));
  }}).value();
}

void Console::sleep(Span span) {
  const Span end = boot() + span;
  while (stage_.world.advance(end)) {
  }
}

}  // namespace oncely::sim

// The linker sends the commands' system calls here (`--wrap`).

extern "C" int __wrap_clock_gettime(clockid_t clock, timespec* time) {
  using namespace oncely::sim;
  const Span origin = World::origin.time_since_epoch();
  const auto micros =
      (clock == CLOCK_REALTIME ? origin + console->wall() : console->boot()).count();
  *time = {micros / 1'000'000, micros % 1'000'000 * 1000};
  return 0;
}

extern "C" int __wrap_nanosleep(const timespec* span, timespec* /*left*/) {
  using oncely::sim::Span;
  oncely::sim::console->sleep(Span(span->tv_sec * 1'000'000 + (span->tv_nsec + 999) / 1000));
  return 0;
}

/// Tokens must be the same whenever a seed is replayed.
extern "C" ssize_t __wrap_getrandom(void* bytes, std::size_t size, unsigned int /*flags*/) {
  std::generate_n(static_cast<std::uint8_t*>(bytes), size,
                  [] { return static_cast<std::uint8_t>(oncely::sim::console->tokens.next()); });
  return static_cast<ssize_t>(size);
}

extern "C" int __wrap_getentropy(void* bytes, std::size_t size) {
  return __wrap_getrandom(bytes, size, 0) < 0 ? -1 : 0;
}
