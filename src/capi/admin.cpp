#include <oncely/admin.hpp>

#include <algorithm>

#include "admin/settings.hpp"
#include "capi/boundary.hpp"
#include "diagnostics/reporting.hpp"
#include "os/clocks.hpp"
#include "text/strings.hpp"
#include "time/times.hpp"

using namespace oncely;
using namespace oncely::capi;

struct oncely_fleet {
  FleetStatus status;
};

namespace {

/// Reads names and values from `list`. Those that are not the Admin's own options go to `other`.
template <typename Other>
Admin admin_from(const char* url, const char* const* list, Other other) {
  AdminOptions options;
  for (; list != nullptr && list[0] != nullptr; list += 2) {
    const std::string_view name = list[0];
    try {
      const char* value = given(list[1], "the value");
      if (name == "namespace") {
        options.namespace_name = value;
      } else if (name == "registry-timeout") {
        options.registry_timeout = parse_duration(value).value();
      } else {
        other(name, value).value();
      }
    } catch (const Error& error) {
      bad_argument(in_quotes(name) + ": " + error.what()).raise();
    }
  }
  return Admin(given(url, "url"), options);
}

auto into(auto& settings) {
  return [&settings](std::string_view name, std::string_view text) {
    return set_setting(settings, name, text, os::wall_now());
  };
}

}  // namespace

oncely_status oncely_admin_create_namespace(const char* url, const char* const* settings,
                                            int* created) {
  return guarded([&] {
    NamespaceSettings chosen;
    const bool made = admin_from(url, settings, into(chosen)).create_namespace(chosen);
    if (created != nullptr) *created = made ? 1 : 0;
  });
}

oncely_status oncely_admin_create_counter(const char* url, const char* counter,
                                          const char* const* settings, int* created) {
  return guarded([&] {
    CounterSettings chosen;
    const Admin admin = admin_from(url, settings, into(chosen));
    const bool made = admin.create_counter(given(counter, "counter"), chosen);
    if (created != nullptr) *created = made ? 1 : 0;
  });
}

oncely_status oncely_admin_status(const char* url, const char* const* settings,
                                  oncely_fleet** fleet) {
  const auto refuse = [](std::string_view /*name*/, std::string_view /*text*/) -> Result<void> {
    return bad_argument("the status takes namespace and registry-timeout");
  };
  return create(fleet, [&] { return admin_from(url, settings, refuse).status(); });
}

oncely_status oncely_fleet_stat(const oncely_fleet* fleet, const char* name, int64_t* value) {
  return guarded([&] {
    const FleetStatus& status = given(fleet, "fleet")->status;
    const auto held = std::ranges::count(status.taken_nodes, true, &NodeStatus::held);
    const auto frozen = std::ranges::count(status.counters, true, &CounterStatus::frozen);
    *given(value, "value") = pick(name, {{"held", held},
                                         {"quarantined", std::ssize(status.taken_nodes) - held},
                                         {"free", status.free_nodes},
                                         {"first_node", status.nodes.first},
                                         {"last_node", status.nodes.last},
                                         {"lease_ms", status.lease.count()},
                                         {"max_drift_ms", status.max_drift.count()},
                                         {"counters", status.counters.size()},
                                         {"frozen_counters", frozen},
                                         {"errors", status.errors.size()}});
  });
}

oncely_status oncely_fleet_json(const oncely_fleet* fleet, const char** json) {
  return guarded([&] { *given(json, "json") = given(fleet, "fleet")->status.json.c_str(); });
}

void oncely_fleet_free(oncely_fleet* fleet) { delete fleet; }
