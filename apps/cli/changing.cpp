#include "cli/changing.hpp"

#include <memory>

#include "cli/options.hpp"
#include "cli/output.hpp"
#include "options/values.hpp"
#include "time/times.hpp"

namespace oncely::cli {
namespace {

Access access_at(const Arguments& arguments, const std::string& url, const std::string& name) {
  const auto progress = std::make_shared<std::optional<Progress>>();
  const auto on_progress = [progress](std::uint64_t done, std::uint64_t total) {
    if (!*progress) progress->emplace("writes", total, false);
    progress->value().update(done);
    if (done == total) progress->reset();
  };
  return {[address = locate_registry(url, name).value()] { return open_registry(address); },
          registry_timeout(arguments), on_progress, [](const std::string& text) { note(text); }};
}

}  // namespace

Access access_to(const Arguments& arguments) {
  return access_at(arguments, registry_url(arguments),
                   arguments.text("namespace").value_or("default"));
}

std::optional<Access> other_access(const Arguments& arguments, const std::string& flag) {
  const auto url = arguments.text(flag);
  const auto name = arguments.text(flag + "-namespace");
  if (name && !url) wrong_usage("--" + flag + "-namespace needs --" + flag);
  if (!url) return std::nullopt;
  return access_at(arguments, *url, name.value_or(arguments.text("namespace").value_or("default")));
}

Flag wait_flag() {
  return {"wait", "D", "How long to wait for a holder that cannot move (default: the lease + 15s)"};
}

Patience patience(const Arguments& arguments) {
  const Patience wait = arguments.get("wait", parse_duration);
  if (wait > std::chrono::hours(48)) wrong_usage("--wait must be at most 48h");
  return wait;
}

std::vector<Flag> parent_flags() {
  return {{"parent", "URL", "The registry in which this namespace's nodes are reserved"},
          {"parent-namespace", "NAME", "The parent's namespace (default: the same name)"}};
}

std::optional<Parent> parent_of(const Arguments& arguments) {
  const auto access = other_access(arguments, "parent");
  return access ? std::optional(Parent{*access, patience(arguments)}) : std::nullopt;
}

std::optional<NodeRange> nodes_option(const Arguments& arguments) {
  return arguments.get("nodes", parse_nodes);
}

std::string json_ranges(const Nodes& nodes) {
  return json_array_of(in_ranges(nodes), [](NodeRange range) {
    return JsonWriter().number("first_node", range.first).number("last_node", range.last).str();
  });
}

void note_warnings(const std::vector<Finding>& findings) {
  for (const Finding& finding : findings) {
    if (finding.severity < Severity::warning) continue;
    note("warning: " + finding.message + "\n  " + finding.advice);
  }
}

void note_new_backup(const NamespaceLocation& location) {
  if (traits_of(location).per_user) return;
  note("take a new backup of " + location.registry + ", since an older one would undo this change");
}

}  // namespace oncely::cli
