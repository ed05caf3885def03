#pragma once

// The flags that several commands share, and what they open.

#include <oncely/snowflake.hpp>
#include <oncely/tickets.hpp>

#include <chrono>
#include <memory>
#include <optional>
#include <vector>

#include "admin/fleet.hpp"
#include "cli/command.hpp"
#include "kinds/catalogue.hpp"
#include "registry/registry.hpp"
#include "zones/zone.hpp"

namespace oncely::cli {

std::vector<Flag> operator+(std::vector<Flag> flags, const std::vector<Flag>& more);

Flag json_flag();
Flag layout_flag();

/// Returns the flags --registry, --namespace and --registry-timeout.
std::vector<Flag> registry_flags();
std::string registry_url(const Arguments& arguments);
std::chrono::milliseconds registry_timeout(const Arguments& arguments);
std::unique_ptr<Registry> chosen_registry(const Arguments& arguments);

/// Each kind of generator takes --registry and its rows of the table of options.
std::vector<Flag> snowflake_flags();
SnowflakeOptions snowflake_options(Arguments& arguments);
std::vector<Flag> ticket_flags();
TicketsOptions ticket_options(const Arguments& arguments);
/// Refuses options that leave fewer nodes than there are generators.
void require_nodes_for(std::uint64_t generators, const SnowflakeOptions& options);

/// Returns --layout, and the registry flags with which a command takes the layout of a namespace.
std::vector<Flag> layout_flags();

/// Whether the user named a registry or a namespace, so that `local` is not merely the default.
bool names_registry(const Arguments& arguments);

/// Reads the namespace's record. While the registry is down, it retries for --registry-timeout.
Result<Namespace> read_namespace(Registry& registry, const Arguments& arguments);

struct ChosenLayout {
  Layout layout;
  /// It is set if the registry is down, and the layout came from a variable or a file instead.
  std::optional<Error> outage{};
};
ChosenLayout chosen_layout(Arguments& arguments);

Flag zone_flag();
bool names_zone(const Arguments& arguments);
/// Returns the zone of --zone or --time-zone, or else UTC.
Zone chosen_zone(const Arguments& arguments);

/// Reads a time, which is in the chosen zone unless it names its own.
std::optional<WallTime> time_option(const Arguments& arguments, std::string_view name,
                                    WallTime now);

Flag parameter_flag(const Kind::Parameter& parameter);
/// Returns the checked value of the kind's parameter, or an empty one.
std::string kind_argument(const Kind& kind, const Arguments& arguments);

/// Prints the event on standard error, if a person at a terminal should see it.
void note_event(const Event& event);

/// Prints the settings of a namespace.
void print_namespace(const Namespace& space, const Floor* floor = nullptr);

}  // namespace oncely::cli
