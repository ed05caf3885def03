#include "server/served_namespace.hpp"

#include <algorithm>
#include <utility>

#include "namespaces/host_marks.hpp"
#include "os/clocks.hpp"
#include "protocol/clock_check.hpp"
#include "server/log.hpp"
#include "server/receipt_seal.hpp"

namespace oncely::server {
namespace {

using namespace std::chrono_literals;

SnowflakeConfig open_namespace(const Config& config, bool exposed) {
  SnowflakeOptions options = config.snowflake;
  // The warnings about `local` are left to the service's own generators, which repeat them.
  options.on_event = [](const Event& event) {
    if (event.kind == EventKind::registry_created) log_event(event);
  };
  options.cancelled = config.stop_requested;
  auto address = locate_registry(config.registry.value_or("local"), options.namespace_name).value();
  const auto registry = open_registry(address).value();
  SnowflakeConfig opened =
      resolve_config(*registry, std::move(address), std::move(options)).value();
  if (exposed && traits_of(registry->location()).per_user) {
    // A restart of the host or container can erase all that `local` knows, and ends every embedded
    // generator with it. But clients on other hosts live on, so wait until their grants have ended.
    const auto marks = find_host_marks(registry->location().name).value();
    const WallTime safe = os::wall_now() + longest_grant(opened.space) - (marks ? marks->age : 0ms);
    opened.space.not_before = std::max(opened.space.not_before, safe);
  }
  return opened;
}

}  // namespace

ServedNamespace::ServedNamespace(const Config& config, bool exposed)
    : opened_(open_namespace(config, exposed)), current_(opened_.space) {}

Namespace ServedNamespace::current() const {
  const std::lock_guard lock(mutex_);
  return current_;
}

void ServedNamespace::follow(const Namespace& read) {
  const std::lock_guard lock(mutex_);
  if (read.identity != current_.identity || read.changed < current_.changed) return;
  current_ = read;
  current_.not_before = opened_.space.not_before;
}

bool ServedNamespace::follow_successor(Registry& registry, const Namespace& lost) {
  if (opened_.host_marks.empty()) return false;
  const auto successor = successor_namespace(registry, opened_);
  if (!successor || successor->identity == lost.identity) return false;
  const std::lock_guard lock(mutex_);
  if (successor->identity != current_.identity) deleted_ = std::exchange(current_, *successor);
  current_.not_before = opened_.space.not_before;
  return true;
}

bool ServedNamespace::is_from_deleted(std::string_view sealed) const {
  const std::lock_guard lock(mutex_);
  return deleted_ && unseal(sealed, *deleted_);
}

}  // namespace oncely::server
