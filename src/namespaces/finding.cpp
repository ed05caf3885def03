#include "namespaces/finding.hpp"

#include <fmt/core.h>

#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "namespaces/host_marks.hpp"
#include "os/entropy.hpp"
#include "os/fork.hpp"
#include "os/host.hpp"
#include "registry/backends.hpp"
#include "text/strings.hpp"

namespace oncely {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

void warn_of_local(const EventHandler& on_event, std::string_view who) {
  deliver(on_event,
          {EventKind::local_registry,
           Severity::warning,
           fmt::format("{} can repeat the IDs of the local registry. Use a --registry that all "
                       "share, such as postgresql://... or etcd://.... For Snowflake IDs it is "
                       "enough that each has a distinct --node, or that all set {} to one folder. "
                       "Stop all of them before you make such a change.",
                       who, shared_folder_variable),
           {}});
}

Namespace new_namespace(const Layout& layout) {
  Namespace space;
  space.identity = os::random_token();
  space.layout = layout;
  space.nodes = {0, layout.max_node()};
  return space;
}

Result<Snapshot> read_patiently(Registry& registry, const Read& request, milliseconds timeout,
                                const std::function<bool()>& cancelled) {
  const os::ClockSource& clock = traits_of(registry.location()).clock;
  const BootTime end = clock.boot() + timeout;
  bool given_up = false;
  const Deadline deadline(timeout, [&] {
    const os::AllowFork allow;  // `cancelled` may need a lock that a forking thread holds.
    return given_up = given_up || (cancelled && cancelled());
  });
  for (;;) {
    auto snapshot = registry.read(request, deadline);
    if (snapshot || snapshot.error().code() != ErrorCode::registry_unavailable) return snapshot;
    // A last try with no time left would replace the real cause by a timeout.
    if (deadline.passed() || end - clock.boot() < 500ms)
      return given_up ? cancelled_error() : snapshot.error();
    clock.sleep(100ms);
  }
}

Result<Namespace> find_namespace(Registry& registry, const Layout& layout, milliseconds timeout,
                                 const EventHandler& on_event,
                                 const std::function<bool()>& cancelled) {
  const auto& traits = traits_of(registry.location());
  if (traits.per_user) {
    if (os::in_container() && !os::environment(shared_folder_variable)) {
      warn_of_local(on_event, "this is a container, and other containers");
    }
    const std::string path = TRY(local_registry_path());
    if (TRY(create_local_registry(path))) {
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
  if (traits.creates_namespaces && snapshot && snapshot->rows.empty()) {
    const auto written = TRY(
        registry.cas({request.keys.front(), {}, encode(new_namespace(layout))}, Deadline(timeout)));
    // Report any new namespace but the default, because its name may be a typing mistake.
    if (written.applied && registry.location().name != "default") {
      deliver(on_event, {EventKind::registry_created,
                         Severity::info,
                         fmt::format("created {}. Its IDs may collide with another namespace's.",
                                     registry.location().describe()),
                         {}});
    }
    snapshot = registry.read(request, Deadline(timeout));
  }
  return namespace_in(TRY(snapshot), registry.location());
}

}  // namespace oncely
