#include "admin/doctor.hpp"

#include <algorithm>

#include "cli/options.hpp"
#include "cli/output.hpp"
#include "text/strings.hpp"

namespace oncely::cli {
namespace {

const char* verdict(Severity severity) {
  switch (severity) {
    case Severity::error: return "FAULT";
    case Severity::warning: return "warning";
    default: return "ok";
  }
}

void print_for_people(const NamespaceLocation& location, const std::vector<Finding>& findings) {
  Rows rows;
  for (const Finding& finding : findings) {
    rows.push_back({verdict(finding.severity), finding.check, finding.message});
    if (finding.advice.empty()) continue;
    for (const std::string_view line : split(finding.advice, '\n')) {
      rows.push_back({"", "", "-> " + std::string(trim(line))});
    }
  }
  print_line(location.describe());
  print_table(rows, "  ");
}

int run(Arguments& arguments) {
  const auto registry = chosen_registry(arguments);
  const NamespaceLocation& location = registry->location();
  const std::vector<Finding> findings = diagnose(*registry, registry_timeout(arguments));
  const bool healthy = std::ranges::count(findings, Severity::error, &Finding::severity) == 0;
  if (arguments.has("json")) {
    const std::string items = json_array_of(findings, [](const auto& one) { return to_json(one); });
    print_line(json_about(location).flag("healthy", healthy).raw("findings", items).str());
  } else {
    print_for_people(location, findings);
  }
  return healthy ? exit_done : exit_failed;
}

}  // namespace

Command doctor_command() {
  return {"doctor", "Check this host's clock, a registry and a namespace",
          registry_flags() + std::vector{json_flag()},
          R"(It writes nothing. The exit status is 1 after a fault, and 0 after warnings alone.

Examples:
  oncely doctor
  oncely doctor --registry etcd://127.0.0.1:2379 --json)",
          run};
}

}  // namespace oncely::cli
