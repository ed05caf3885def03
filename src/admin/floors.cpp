#include "admin/floors.hpp"

#include <fmt/core.h>

#include "diagnostics/try.hpp"
#include "namespaces/finding.hpp"
#include "os/entropy.hpp"
#include "protocol/history.hpp"

namespace oncely {
namespace {

constexpr int attempts = 50;

Error kept_changing(const NamespaceLocation& location) {
  return {ErrorCode::registry_unavailable,
          fmt::format("the floor of {} changed under each of {} attempts; check that only one of "
                      "its servers takes writes",
                      location.describe(), attempts)};
}

Result<CheckedRead> read_checked(Registry& registry, const Read& request,
                                 decltype(namespace_in) find, std::chrono::milliseconds timeout) {
  const NamespaceLocation& location = registry.location();
  for (int attempt = 0; attempt < attempts; ++attempt) {
    Snapshot snapshot = TRY(read_patiently(registry, request, timeout));
    Namespace space = TRY(find(snapshot, location));
    auto verdict = TRY(FloorCheck().check(snapshot, location, traits_of(location).clock.now().wall,
                                          os::random_token));
    if (!verdict.write)
      return CheckedRead{std::move(snapshot), std::move(space), std::move(verdict.floor)};
    TRY(registry.cas(*verdict.write, Deadline(timeout)));
  }
  return kept_changing(location);
}

}  // namespace

Result<CheckedRead> read_with_floor(Registry& registry, std::vector<std::string> keys,
                                    std::chrono::milliseconds timeout) {
  keys.emplace_back(Namespace::key);
  keys.emplace_back(Floor::key);
  return read_checked(registry, {std::move(keys), true}, namespace_in, timeout);
}

Result<CheckedRead> read_all_with_floor(Registry& registry, std::chrono::milliseconds timeout) {
  return read_checked(registry, all_but_history(true), any_namespace_in, timeout);
}

Result<Floor> change_floor(Registry& registry,
                           const std::function<Floor(const CheckedRead&)>& change,
                           std::chrono::milliseconds timeout) {
  for (int attempt = 0; attempt < attempts; ++attempt) {
    const CheckedRead seen = TRY(read_with_floor(registry, {}, timeout));
    const Write write{std::string(Floor::key), seen.snapshot.find(Floor::key),
                      encode(change(seen))};
    if (TRY(registry.cas(write, Deadline(timeout))).applied) {
      return TRY(read_with_floor(registry, {}, timeout)).floor;
    }
  }
  return kept_changing(registry.location());
}

}  // namespace oncely
