#include "mint/opening.hpp"

#include <fmt/core.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <thread>

#include "mint/host_marks.hpp"
#include "mint/reporting.hpp"
#include "os/entropy.hpp"
#include "os/fork.hpp"
#include "os/host.hpp"
#include "protocol/lifetime.hpp"
#include "registry/backends.hpp"
#include "text/strings.hpp"
#include "text/times.hpp"

namespace oncely {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

Error invalid(std::string why) { return {ErrorCode::invalid_argument, std::move(why)}; }

std::optional<NodeRange> wanted_nodes(const SnowflakeOptions& options) {
  return options.node ? NodeRange{*options.node, *options.node} : options.nodes;
}

std::optional<Error> check_options(const SnowflakeOptions& options) {
  if (options.node && options.nodes)
    return invalid("give either a node or a range of nodes, not both");
  if (options.nodes && options.nodes->first > options.nodes->last) {
    return invalid("the range of nodes runs backwards; give the lower node first");
  }
  if (options.label.size() > 100) return invalid("the label is over 100 bytes long; shorten it");
  for (const auto& [name, span, least] :
       {std::tuple{"max-drift", options.max_drift.value_or(0ms), 0ms},
        std::tuple{"max-wait", options.max_wait, 0ms},
        std::tuple{"start-timeout", options.start_timeout.value_or(0ms), 0ms},
        std::tuple{"registry-timeout", options.registry_timeout, 1ms}}) {
    if (span < least || span > 48h) {
      return invalid(fmt::format("{} must be from {} to 48h", name, format_duration(least)));
    }
  }
  return options.layout ? check_lifetime(*options.layout, os::wall_now()) : std::nullopt;
}

std::optional<Error> check_against_namespace(const Charter& charter) {
  const Namespace& space = charter.space;
  const auto mismatch = [&charter](const std::string& what) {
    return Error(ErrorCode::namespace_mismatch, charter.address.place.describe() + ' ' + what);
  };
  if (charter.options.layout && !charter.options.layout->same_bits(space.layout)) {
    return mismatch(
        fmt::format("has layout {}, not {}; leave the layout out, or use another "
                    "namespace (whose IDs may collide with this one's)",
                    space.layout.name(), charter.options.layout->name()));
  }
  if (charter.nodes.last > space.layout.max_node()) {
    return invalid(fmt::format("node {} does not fit the layout's {} node bits; the largest is {}",
                               charter.nodes.last, space.layout.node_bits(),
                               space.layout.max_node()));
  }
  if (charter.nodes.first < space.nodes.first || charter.nodes.last > space.nodes.last) {
    return mismatch(fmt::format("owns only the nodes {}-{}; choose among those", space.nodes.first,
                                space.nodes.last));
  }
  if (charter.max_drift > space.max_drift) {
    return mismatch(fmt::format("allows a drift of at most {}; lower max-drift",
                                format_duration(space.max_drift)));
  }
  return std::nullopt;
}

std::uint64_t keyed_hash(std::string_view key, std::string_view text) {
  const os::DelayFork delay;
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
           reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data(),
           nullptr) == nullptr) {
    return os::random_number();  // hides as much, and any start is safe
  }
  std::uint64_t hash = 0;
  std::memcpy(&hash, digest.data(), sizeof hash);
  return hash;
}

std::uint64_t first_probe(const Charter& charter, const Holder& self) {
  switch (charter.options.probe) {
    case Probe::hash: return keyed_hash(charter.space.identity, describe(self));
    case Probe::address: return os::host_address_bits().value_or(0);
    default: return 0;
  }
}

void warn_of_local(const EventHandler& on_event, std::string_view who) {
  deliver(on_event,
          {EventKind::local_registry,
           Severity::warning,
           fmt::format("{} can repeat the IDs of the local registry. Use a --registry that all "
                       "share, such as postgresql://... or etcd://.... For Snowflake IDs it is "
                       "enough that each has a distinct --node, or that all set {} to one folder.",
                       who, shared_folder_variable),
           {}});
}

std::optional<Error> join_host_marks(Charter& charter) {
  const auto found = find_host_marks(charter.address.place.name);
  if (!found) return found.error();
  const auto& file = *found;
  if (file) {
    charter.host_marks = file->path;
  } else {
    warn_of_local(charter.options.on_event,
                  "/dev/shm is not writable, so other users of this host");
  }
  // A run that ended just before the file was made, as in this container's last life, may have been
  // a whole drift ahead. Up to a second of that is slept off, so that IDs keep their true time.
  const milliseconds unsafe = charter.space.max_drift + 2ms - (file ? file->age : 0ms);
  if (unsafe <= 0ms) return std::nullopt;
  charter.space.not_before = std::max(charter.space.not_before, os::wall_now() + unsafe);
  std::this_thread::sleep_for(std::min(unsafe, 1002ms));
  return std::nullopt;
}

}  // namespace

Error cancelled_error() { return Error::fixed(ErrorCode::cancelled, "the wait was cancelled"); }

Namespace new_namespace(const Layout& layout) {
  Namespace space;
  space.identity = os::random_token();
  space.layout = layout;
  space.nodes = {0, layout.max_node()};
  return space;
}

Result<Snapshot> read_patiently(Registry& registry, const Read& request, milliseconds timeout,
                                const std::function<bool()>& cancelled) {
  bool given_up = false;
  const Deadline deadline(timeout, [&] {
    const os::AllowFork allow;  // the user's function may want a lock that a forking thread holds
    return given_up = given_up || (cancelled && cancelled());
  });
  for (;;) {
    auto snapshot = registry.read(request, deadline);
    if (snapshot || snapshot.error().code() != ErrorCode::registry_unavailable) return snapshot;
    // A last try with no time left would replace the real cause by a timeout.
    if (deadline.left() < 500ms) return given_up ? cancelled_error() : snapshot.error();
    std::this_thread::sleep_for(100ms);
  }
}

Result<Namespace> find_namespace(Registry& registry, const Layout& layout, milliseconds timeout,
                                 const EventHandler& on_event,
                                 const std::function<bool()>& cancelled) {
  const bool local = registry.place().registry == "local";
  if (local) {
    if (os::in_container() && !os::environment(shared_folder_variable)) {
      warn_of_local(on_event, "this is a container, and other containers");
    }
    const std::string path = local_registry_path().value();
    const auto created = create_local_registry(path);
    if (!created) return created.error();
    if (*created) {
      deliver(on_event, {EventKind::registry_created,
                         Severity::info,
                         fmt::format("created the local registry {}. Its IDs are unique among the "
                                     "processes of this host; other hosts and containers "
                                     "need a shared --registry, or each a distinct --node.",
                                     printable(path)),
                         {}});
    }
  }
  const Read request{{std::string(Namespace::key)}};
  auto snapshot = read_patiently(registry, request, timeout, cancelled);
  if (local && snapshot && snapshot->rows.empty()) {
    const auto written =
        registry.cas({request.keys.front(), {}, encode(new_namespace(layout))}, Deadline(timeout));
    if (!written) return written.error();
    // The name may be a typing mistake.
    if (written->applied && registry.place().name != "default") {
      deliver(on_event, {EventKind::registry_created,
                         Severity::info,
                         fmt::format("created {}. Its IDs may collide with another namespace's.",
                                     registry.place().describe()),
                         {}});
    }
    snapshot = registry.read(request, Deadline(timeout));
  }
  if (!snapshot) return snapshot.error();
  return namespace_in(*snapshot, registry.place());
}

Result<Charter> read_charter(Registry& registry, RegistryAddress address,
                             SnowflakeOptions options) {
  if (auto error = check_options(options)) return *error;
  const auto space = find_namespace(registry, options.layout.value_or(Layout()),
                                    options.registry_timeout, options.on_event, options.cancelled);
  if (!space) return space.error();
  Charter charter{std::move(address),
                  {},
                  *space,
                  wanted_nodes(options).value_or(space->nodes),
                  options.max_drift.value_or(space->max_drift),
                  options.start_timeout.value_or(space->lease + 15s)};
  charter.options = std::move(options);
  if (auto error = check_against_namespace(charter)) return *error;
  if (registry.place().registry == "local") {
    if (auto error = join_host_marks(charter)) return *error;
  }
  return charter;
}

std::optional<Namespace> successor_namespace(Registry& registry, Charter charter) {
  if (charter.host_marks.empty()) return std::nullopt;
  const milliseconds timeout = charter.options.registry_timeout;
  // With the old settings, unless a newcomer has been quicker.
  charter.space.identity = os::random_token();
  charter.space.has_floor = false;
  const std::string key(Namespace::key);
  if (registry.prepare(Deadline(timeout)) ||
      !registry.cas({key, {}, encode(charter.space)}, Deadline(timeout))) {
    return std::nullopt;
  }
  const auto space =
      namespace_in(registry.read({{key}}, Deadline(timeout)).value(), registry.place());
  if (!space || space->layout != charter.space.layout) return std::nullopt;
  charter.space = *space;
  if (check_against_namespace(charter)) return std::nullopt;
  return *space;
}

Lease::Config lease_config(const Charter& charter) {
  Holder self;
  self.host = os::host_name();
  self.pid = getpid();
  self.label = charter.options.label;
  return {charter.address.place,
          charter.space,
          charter.nodes,
          first_probe(charter, self),
          charter.max_drift,
          charter.options.check_clock,
          self,
          os::random_number(),
          os::random_token,
          !charter.host_marks.empty()};
}

}  // namespace oncely
