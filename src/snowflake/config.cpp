#include "snowflake/config.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstring>
#include <thread>

#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "namespaces/finding.hpp"
#include "namespaces/host_marks.hpp"
#include "options/table.hpp"
#include "os/entropy.hpp"
#include "os/host.hpp"
#include "os/keyed_hash.hpp"
#include "os/platform.hpp"
#include "protocol/lifetime.hpp"
#include "time/times.hpp"

namespace oncely {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

Result<void> check_against_namespace(const SnowflakeConfig& config) {
  const Namespace& space = config.space;
  const auto mismatch = [&config](const std::string& what) {
    return Error(ErrorCode::namespace_mismatch, config.address.location.describe() + ' ' + what);
  };
  if (config.options.layout && !config.options.layout->same_bits(space.layout)) {
    return mismatch(fmt::format(
        "has layout {}, not {}; leave the layout out. IDs of two layouts can be equal, so "
        "that layout needs a --namespace and a column of its own",
        space.layout.name(), config.options.layout->name()));
  }
  const NodeRange nodes = wanted_nodes(config.options).value_or(space.nodes);
  if (nodes.last > space.layout.max_node()) {
    return bad_argument(
        fmt::format("node {} does not fit the layout's {} node bits; the largest is {}", nodes.last,
                    space.layout.node_bits(), space.layout.max_node()));
  }
  if (nodes.first < space.nodes.first || nodes.last > space.nodes.last) {
    return mismatch(fmt::format("owns only the nodes {}-{}; choose among those", space.nodes.first,
                                space.nodes.last));
  }
  if (config.options.max_drift > space.max_drift) {
    return mismatch(fmt::format("allows a drift of at most {}; lower max-drift",
                                format_duration(space.max_drift)));
  }
  return {};
}

std::uint64_t hashed_probe(std::string_view key, std::string_view text) {
  const auto hash = os::keyed_hash(key, std::as_bytes(std::span(text)));
  if (!hash) return os::random_number();  // hides as much, and any start is safe
  std::uint64_t probe = 0;
  std::memcpy(&probe, hash->data(), sizeof probe);
  return probe;
}

std::uint64_t first_probe(const SnowflakeConfig& config, const Holder& self) {
  switch (config.options.probe) {
    case Probe::hash: return hashed_probe(config.space.identity, describe(self));
    case Probe::address: return os::host_address_bits().value_or(0);
    default: return 0;
  }
}

Result<void> join_host_marks(SnowflakeConfig& config) {
  const auto file = TRY(find_host_marks(config.address.location.name));
  if (file) {
    config.host_marks = file->path;
  } else {
    warn_of_local(config.options.on_event, std::string(os::host_wide_folder) +
                                               " is not writable, so other users of this host");
  }
  // A run that ended just before the file was made, as in this container's last life, may have been
  // a whole drift ahead. Up to a second of that is slept off, so that IDs keep their true time.
  const milliseconds unsafe = config.space.max_drift + 2ms - (file ? file->age : 0ms);
  if (unsafe <= 0ms) return {};
  config.space.not_before = std::max(config.space.not_before, os::wall_now() + unsafe);
  std::this_thread::sleep_for(std::min(unsafe, 1002ms));
  return {};
}

}  // namespace

std::optional<NodeRange> wanted_nodes(const SnowflakeOptions& options) {
  return options.node ? NodeRange{*options.node, *options.node} : options.nodes;
}

Result<SnowflakeConfig> resolve_config(Registry& registry, RegistryAddress address,
                                       SnowflakeOptions options) {
  TRY(check_options(options));
  const WallTime now = traits_of(address.location).clock.now().wall;
  if (options.layout) TRY(check_lifetime(*options.layout, now));
  const auto space =
      TRY(find_namespace(registry, options.layout.value_or(Layout()), options.registry_timeout,
                         options.on_event, options.cancelled));
  SnowflakeConfig config{
      std::move(address), {}, space, options.start_timeout.value_or(space.lease + 15s)};
  config.options = std::move(options);
  TRY(check_against_namespace(config));
  if (traits_of(registry.location()).per_user) {
    TRY(join_host_marks(config));
  }
  return config;
}

Result<Namespace> successor_namespace(Registry& registry, SnowflakeConfig config) {
  const milliseconds timeout = config.options.registry_timeout;
  // The new namespace gets the old settings, unless another process has created it first.
  config.space.identity = os::random_token();
  config.space.has_floor = false;
  config.options.layout = config.space.layout;
  const std::string key(Namespace::key);
  TRY(registry.prepare(Deadline(timeout)));
  TRY(registry.cas({key, {}, encode(config.space)}, Deadline(timeout)));
  const Snapshot snapshot = TRY(registry.read({{key}}, Deadline(timeout)));
  config.space = TRY(namespace_in(snapshot, registry.location()));
  TRY(check_against_namespace(config));
  return config.space;
}

Lease::Config lease_config(const SnowflakeConfig& config) {
  Holder self;
  self.host = os::host_name();
  self.pid = getpid();
  self.label = config.options.label;
  self.pinned = wanted_nodes(config.options);
  return {
      config.address.location,    config.space, first_probe(config, self), config.options.max_drift,
      config.options.check_clock, self,         os::random_number(),       os::random_token,
      !config.host_marks.empty()};
}

}  // namespace oncely
