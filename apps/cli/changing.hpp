#pragma once

// What the commands that change a live namespace share.

#include <optional>
#include <vector>

#include "admin/parent.hpp"
#include "cli/command.hpp"

namespace oncely::cli {

/// Leads to the namespace that --registry and --namespace name. It shows progress on a terminal.
Access access_to(const Arguments& arguments);

/// Leads to the registry that the option `flag` names, if it is given. The namespace is that of the
/// option `flag`-namespace, or else has the same name as the command's own.
std::optional<Access> other_access(const Arguments& arguments, const std::string& flag);

Flag wait_flag();
Patience patience(const Arguments& arguments);

std::vector<Flag> parent_flags();
std::optional<Parent> parent_of(const Arguments& arguments);

std::optional<NodeRange> nodes_option(const Arguments& arguments);

/// Gives a JSON array such as `[{"first_node":0,"last_node":3}]`.
std::string json_ranges(const Nodes& nodes);

/// Prints the warnings and errors among `findings` on standard error.
void note_warnings(const std::vector<Finding>& findings);

/// Tells the operator that the change does not survive a restore from an older backup.
void note_new_backup(const NamespaceLocation& location);

/// Returns the result's value, or throws its error with the advice to run the command again.
template <typename T>
T completed(const Result<T>& result) {
  if (!result) incomplete(result.error()).raise();
  return result.value();
}

}  // namespace oncely::cli
