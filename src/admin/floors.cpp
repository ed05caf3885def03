#include "admin/floors.hpp"

#include <fmt/core.h>

#include "namespaces/finding.hpp"
#include "os/entropy.hpp"

namespace oncely {
namespace {

constexpr int attempts = 50;

[[noreturn]] void give_up(const NamespaceLocation& location) {
  Error(ErrorCode::registry_unavailable,
        fmt::format("the floor of {} changed under each of {} attempts; check that only one of its "
                    "servers takes writes",
                    location.describe(), attempts))
      .raise();
}

}  // namespace

CheckedRead read_with_floor(Registry& registry, std::vector<std::string> keys,
                            std::chrono::milliseconds timeout) {
  const NamespaceLocation& location = registry.location();
  keys.emplace_back(Namespace::key);
  keys.emplace_back(Floor::key);
  for (int attempt = 0; attempt < attempts; ++attempt) {
    Snapshot snapshot = read_patiently(registry, {keys, true}, timeout).value();
    Namespace space = namespace_in(snapshot, location).value();
    auto verdict = FloorCheck().check(snapshot, location, os::wall_now(), os::random_token).value();
    if (!verdict.write) return {std::move(snapshot), std::move(space), std::move(verdict.floor)};
    static_cast<void>(registry.cas(*verdict.write, Deadline(timeout)).value());
  }
  give_up(location);
}

Floor change_floor(Registry& registry, const std::function<Floor(const CheckedRead&)>& change,
                   std::chrono::milliseconds timeout) {
  for (int attempt = 0; attempt < attempts; ++attempt) {
    const CheckedRead seen = read_with_floor(registry, {}, timeout);
    const Write write{std::string(Floor::key), seen.snapshot.find(Floor::key),
                      encode(change(seen))};
    if (registry.cas(write, Deadline(timeout))->applied) {
      return read_with_floor(registry, {}, timeout).floor;
    }
  }
  give_up(registry.location());
}

}  // namespace oncely
