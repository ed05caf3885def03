#include "options/table.hpp"

#include "diagnostics/try.hpp"
#include "options/values.hpp"

namespace oncely {
namespace {

using S = SnowflakeOptions;
using T = TicketsOptions;

constexpr std::uint64_t two_days = std::chrono::milliseconds(std::chrono::hours(48)).count();
constexpr std::uint64_t ten_years = std::chrono::milliseconds(std::chrono::days(3653)).count();
constexpr std::uint64_t largest_block = 1'000'000'000;

template <typename Options>
Result<void> check_ranges(const Options& options) {
  for (const Option& row : options_of<Options>()) TRY(row.member<Options>().check(row, options));
  return {};
}

}  // namespace

std::vector<Option> all_options() {
  // clang-format off
  return {
    {"namespace", "NAME", "The ID space in the registry (default: default)",
     member<&S::namespace_name>, member<&T::namespace_name>},
    {"node", "N", "Lease only this node, such as a StatefulSet's ordinal", member<&S::node>},
    {"nodes", "A-B", "Lease one of these nodes", member<&S::nodes>},
    {"layout", "L", "Refuse a namespace with another layout; a new local one gets it",
     member<&S::layout>, {}, {}, Layout::presets()},
    {"max-drift", "D", "How far IDs may run ahead of the clock (default: the namespace's)",
     member<&S::max_drift>, {}, {0, two_days}},
    {"max-wait", "D", "How long to wait out a backward step beyond that (default: 100ms)",
     member<&S::max_wait>, member<&T::max_wait>, {0, two_days}},
    {"start-timeout", "D",
     "How long to wait for a free node (default: the lease + 15s; more after a failover)",
     member<&S::start_timeout>, {}, {0, two_days}},
    {"registry-timeout", "D", "How long to wait for the registry's answer (default: 5s)",
     member<&S::registry_timeout>, member<&T::registry_timeout>, {1, two_days}},
    {"probe", "WHERE", "Where the search for a node starts: lowest (default), hash, address",
     member<&S::probe>, {}, {}, {"lowest", "hash", "address"}},
    {"label", "TEXT", "A name for this holder, shown by registry status",
     member<&S::label>, {}, {0, 100}},
    {"history", "D", "How long to remember the node's last holder (default: 30d); 0 records none",
     member<&S::history>, {}, {0, ten_years}},
    {"no-clock-check", "", "Claim even if the registry and the fleet disagree with this clock",
     member<&S::check_clock>, {}, {}, {}, "check_clock"},
    {"cached-clock", "", "Mint faster by a clock that a thread keeps, and that may lag by 4ms",
     member<&S::cached_clock>},
    {"block", "N", "For tickets: the smallest block (default: 1000); 1 is a plain auto-increment",
     {}, member<&T::block>, {1, largest_block}},
    {"max-block", "N", "For tickets: the largest block (default: 1,000,000,000)",
     {}, member<&T::max_block>, {1, largest_block}},
  };
  // clang-format on
}

Result<Option> find_option(std::string_view name) {
  for (const Option& option : all_options()) {
    if (option.name == name) return option;
  }
  return bad_argument("no such option; docs/options.md lists them");
}

Result<void> set_option(const Option& option, std::string_view text, S& options) {
  if (!option.snowflake.parse)
    return bad_argument(std::string(option.name) + " is for tickets only");
  if (option.name == "node" && !parse_whole_number(trim(text), 0, UINT32_MAX)) {
    return bad_argument(in_quotes(text) + " is no node; give a number such as 3");
  }
  if (option.name == "node") options.nodes.reset();
  if (option.name == "nodes") options.node.reset();
  return option.snowflake.parse(option, text, options);
}

Result<void> set_option(const Option& option, std::string_view text, T& options) {
  if (!option.tickets.parse) return bad_argument(std::string(option.name) + " is not for tickets");
  return option.tickets.parse(option, text, options);
}

Result<void> check_options(const S& options) {
  if (options.node && options.nodes) return bad_argument("give either node or nodes, not both");
  return check_ranges(options);
}

Result<void> check_options(const T& options) {
  if (options.block > options.max_block) {
    return bad_argument("block, which is " + grouped(options.block) +
                        ", must be at most max-block");
  }
  return check_ranges(options);
}

}  // namespace oncely
