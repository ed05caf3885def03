#include "admin/doctor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <iterator>

#include "admin/counters.hpp"
#include "admin/freeing.hpp"
#include "admin/neighbours.hpp"
#include "namespaces/host_marks.hpp"
#include "protocol/advice.hpp"
#include "protocol/clock_check.hpp"
#include "protocol/lifetime.hpp"
#include "text/json.hpp"
#include "text/strings.hpp"
#include "time/times.hpp"

namespace oncely {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

/// etcd's clock tells only whole seconds, so a smaller offset may be no more than its rounding.
constexpr milliseconds notable_offset = 2s;

/// Turns an error into a finding. The first line says what happened, and any others what to do.
Finding fault(std::string check, const Error& error, std::string_view advice) {
  const std::string_view text = error.message();
  const std::size_t end = text.find('\n');
  return {Severity::error, std::move(check), std::string(text.substr(0, end)),
          std::string(end == std::string_view::npos ? advice : trim(text.substr(end + 1)))};
}

Finding judge_reach(Registry& registry, milliseconds timeout) {
  std::array<std::chrono::duration<double, std::milli>, 5> times{};
  for (auto& time : times) {
    const BootTime sent = os::boot_now();
    const auto answer = registry.read({{std::string(Namespace::key)}}, Deadline(timeout));
    if (!answer) {
      return fault("reachability", answer.error(),
                   "check the URL, the credentials, the network and the server's log; holders "
                   "stop minting when their lease runs out");
    }
    time = os::boot_now() - sent;
  }
  std::sort(times.begin(), times.end());
  const auto median = times[times.size() / 2];
  const bool slow = median > 250ms;
  return {
      slow ? Severity::warning : Severity::info, "reachability",
      fmt::format("{} answers a read in {:.1f} ms", registry.location().registry, median.count()),
      slow ? "look at its load and its disk, or take the namespace to a nearer registry with "
             "`oncely registry move`"
           : ""};
}

Finding judge_clock(const Fleet& fleet) {
  if (!fleet.clock_offset) {
    return {Severity::info, "clock", "the registry does not tell its time to a reader"};
  }
  if (traits_of(fleet.location).embedded) {
    return {Severity::info, "clock", "SQLite has no clock of its own to check this host's against"};
  }
  const milliseconds size = std::chrono::abs(*fleet.clock_offset);
  Finding finding{Severity::info, "clock",
                  fmt::format("this host's clock is {} {} the registry's", format_duration(size),
                              *fleet.clock_offset < 0ms ? "behind" : "ahead of")};
  if (size > notable_offset) {
    finding.severity = size > clock_tolerance ? Severity::error : Severity::warning;
    finding.advice =
        "run NTP on both hosts; beyond 10s a generator here may be refused a node, and a failover "
        "needs `oncely registry recover`";
  }
  return finding;
}

std::optional<Finding> judge_holders(const Fleet& fleet) {
  std::uint64_t count = 0;
  milliseconds worst = 0ms;
  std::string who;
  for (const auto& [node, slot] : fleet.slots) {
    if (fleet.state(slot) != NodeState::held) continue;
    const milliseconds size = std::chrono::abs(slot.holder.value().clock_offset.value_or(0ms));
    if (size <= notable_offset) continue;
    ++count;
    if (size <= worst) continue;
    worst = size;
    who = fmt::format("{} on node {}", describe(slot.holder.value()), node);
  }
  if (count == 0) return std::nullopt;
  return Finding{
      Severity::warning, "holders",
      fmt::format("the clocks of {} of {} holders differ from the registry's, by up to {} "
                  "({})",
                  count, fleet.count(NodeState::held), format_duration(worst), who),
      "run NTP on those hosts; their IDs sort out of place by that much"};
}

Finding judge_floor(const Fleet& fleet) {
  const Floor& floor = fleet.floor;
  const milliseconds wait = floor.time - fleet.now;
  if (wait > longest_floor_wait(fleet.space, floor)) {
    return {Severity::error, "floor", "no node is free before " + format_time(floor.time),
            "a clock is wrong, or was at the last failover; set it, and if this stays run: oncely "
            "registry recover --force " +
                flags_for(fleet.location)};
  }
  if (wait > 0ms) {
    return {Severity::warning, "floor",
            "the registry may have lost writes, so new generators wait for " +
                format_duration(wait) +
                (fleet.loss_unrecorded ? ", from when the first one starts" : ""),
            "nothing, unless a counter is frozen; they start by themselves"};
  }
  if (!fleet.floor_recorded) {
    return {
        Severity::warning, "floor",
        "only release 0.1.0 has used this namespace, so a failover or a restore needs `recover`",
        "start a generator of this release, and then take a new backup"};
  }
  return {Severity::info, "floor",
          fmt::format("failovers count as {}; {}", failover_name(floor),
                      floor.lost == WallTime()
                          ? "no loss has been noticed"
                          : "the last possible loss was noticed at " + format_time(floor.lost))};
}

/// Warns of the holders whose grants no floor would cover after a loss.
void judge_uncovered(const Fleet& fleet, std::vector<Finding>& findings) {
  const auto warn = [&](const char* check, std::vector<std::string> holders, std::string_view what,
                        std::string_view remedy) {
    if (holders.empty()) return;
    findings.push_back(
        {Severity::warning, check,
         fmt::format("a failover or a restore needs `recover`, because these holders {}: {}", what,
                     first_ten(std::move(holders))),
         fmt::format("{}; until then, after a loss run: oncely registry recover {}", remedy,
                     flags_for(fleet.location))});
  };
  warn("older-release",
       fleet.holders_with([](const Holder& holder) { return !holder.knows_floor; }),
       "run release 0.1.0", "upgrade them, and resume no snapshot of them");
  warn("failover", fleet.holders_with([](const Holder& holder) { return holder.unbounded; }),
       "go by their own clocks and not the registry's",
       "set the registry's clock, and leave out --no-clock-check");
}

Finding judge_nodes(const Fleet& fleet) {
  const std::uint64_t free = fleet.count(NodeState::free);
  const std::uint64_t reserved = fleet.count(NodeState::reserved);
  const std::uint64_t all = size_of(fleet.space.nodes) - reserved;
  Finding finding{Severity::info, "nodes",
                  fmt::format("{} of {} nodes are free; {} held, {} quarantined{}", free, all,
                              fleet.count(NodeState::held), fleet.count(NodeState::quarantined),
                              reserved > 0 ? fmt::format("; {} more are reserved", reserved) : "")};
  if (free * 5 < all) {
    finding.severity = free == 0 ? Severity::error : Severity::warning;
    finding.advice =
        "quarantined nodes free themselves; if most are held, share one generator in each process. "
        "To see which: oncely registry status " +
        flags_for(fleet.location);
  }
  return finding;
}

/// Warns of changes that were begun and not ended, and of nodes that a wrong clock has taken.
void judge_loose_ends(const Fleet& fleet, std::vector<Finding>& findings) {
  const Namespace& space = fleet.space;
  const std::string flags = flags_for(fleet.location);
  if (const auto& other = space.moved_to ? space.moved_to : space.moved_from) {
    findings.push_back({Severity::warning, "move",
                        fmt::format("the namespace is being moved {} {}",
                                    space.moved_to ? "to" : "from", other->location().describe()),
                        "once every process uses the new registry, add --finish to the command"});
  }
  if (space.former_until == Namespace::open_ended) {
    findings.push_back(
        {Severity::warning, "lease",
         "a change to a shorter lease was interrupted, so a failover still waits "
         "for the former lease",
         fmt::format("run: oncely registry set --lease {}ms {}", space.lease.count(), flags)});
  }
  Nodes burnt;
  for (const auto& [node, slot] : fleet.slots) {
    if (is_far_ahead(slot, space, fleet.floor, fleet.now)) burnt.push_back(node);
  }
  if (burnt.empty()) return;
  findings.push_back({Severity::warning, "marks",
                      "a wrong clock has taken these nodes far into the future: " + describe(burnt),
                      "set that clock, and run: oncely registry free " + flags});
}

Finding judge_lifetime(const Layout& layout, WallTime now) {
  if (const auto alive = check_lifetime(layout, now); !alive) {
    return fault("lifetime", alive.error(),
                 fmt::format("set the clock if it is wrong; {}", advice::next_layout));
  }
  const bool late = lifetime_warning(layout, now).has_value();
  return {late ? Severity::warning : Severity::info, "lifetime",
          fmt::format("the layout has used {:.1f}% of its lifetime and ends at {}",
                      layout.lifetime_used(now) * 100, format_time(layout.end())),
          late ? fmt::format("plan its successor now: {}", advice::next_layout) : ""};
}

Finding judge_counter(const std::string& name, const Counter& counter, const Fleet& fleet) {
  const NamespaceLocation& location = fleet.location;
  const std::string subject = "counter " + in_quotes(name);
  if (counter.frozen) {
    return {Severity::error, "counter", subject + " is frozen",
            counter.limit ? std::string(top_up_advice) : raise_advice(name, location)};
  }
  if (counter.limit && counter.room_under(*counter.limit) == 0) {
    return {Severity::error, "counter", subject + " has used up the tickets that it was handed",
            std::string(top_up_advice)};
  }
  if (far_above_ceiling(counter, fleet.now - fleet.clock_offset.value_or(0ms))) {
    return {Severity::error, "counter", subject + " is far above its ceiling, so a clock was wrong",
            fmt::format("set the registry's clock, and run: oncely counter set {} --max-rate {} {}",
                        printable(name), counter.ceiling.value().rate, flags_for(location))};
  }
  const auto next = next_ticket(counter);
  const char* advice = "another counter repeats these tickets, so give it a column of its own";
  if (!next) return {Severity::error, "counter", subject + " has no ticket left", advice};
  const bool late = *next > Counter::largest_ticket / 5 * 4;
  return {late ? Severity::warning : Severity::info, "counter",
          fmt::format("{} is at {}{}", subject, *next, late ? ", past 80% of int64" : ""),
          late ? advice : ""};
}

/// Tells the operator if the store's own findings contradict `--failover lossless`.
void judge_lossless(const Fleet& fleet, std::vector<Finding>& findings) {
  for (Finding& finding : findings) {
    if (!fleet.floor.lossless || !finding.lagging_replicas) continue;
    finding = {Severity::warning, finding.check,
               "failovers count as lossless, but commits wait for no replica, so promoting one can "
               "repeat IDs",
               "make replication synchronous, or run: oncely registry set --failover lossy " +
                   flags_for(fleet.location)};
  }
}

std::vector<Finding> judge_namespace(const Registry& registry, const Result<Fleet>& fleet) {
  if (fleet) return judge_fleet(*fleet);
  if (fleet.error().code() == ErrorCode::namespace_missing &&
      traits_of(registry.location()).creates_namespaces) {
    return {{Severity::info, "namespace",
             registry.location().describe() + " does not exist yet; its first use creates it"}};
  }
  return {fault("namespace", fleet.error(), "mend that, and run doctor again")};
}

}  // namespace

Finding judge_ntp(const std::optional<os::NtpState>& state) {
  if (!state) {
    return {Severity::warning, "ntp", "the kernel does not tell whether its clock is synchronised",
            "check on the host, as with `chronyc tracking` or `timedatectl`"};
  }
  if (!state->synchronised) {
    return {Severity::warning, "ntp", "the kernel says that its clock is not synchronised",
            "run chrony (with rtcsync) or ntpd on the host, set to slew the clock and not step it"};
  }
  return {Severity::info, "ntp",
          fmt::format("the clock is synchronised, with an estimated error of {}",
                      format_duration(std::chrono::ceil<milliseconds>(state->estimated_error)))};
}

std::vector<Finding> judge_fleet(const Fleet& fleet) {
  std::vector<Finding> findings{judge_clock(fleet)};
  if (auto holders = judge_holders(fleet)) findings.push_back(std::move(*holders));
  findings.push_back(judge_floor(fleet));
  judge_uncovered(fleet, findings);
  findings.push_back(judge_nodes(fleet));
  judge_loose_ends(fleet, findings);
  findings.push_back(judge_lifetime(fleet.space.layout, fleet.now));
  if (fleet.space.not_before > fleet.now + fleet.space.max_drift) {
    findings.push_back({Severity::warning, "not-before",
                        "no ID is minted before " + format_time(fleet.space.not_before),
                        "start generators after that, or give them a longer --start-timeout"});
  }
  for (const auto& [name, counter] : fleet.counters) {
    findings.push_back(judge_counter(name, counter, fleet));
  }
  for (const Error& error : fleet.errors()) {
    findings.push_back(fault("records", error, "run doctor with the newest release in the fleet"));
  }
  return findings;
}

std::vector<Finding> diagnose(Registry& registry, milliseconds timeout) {
  std::vector<Finding> findings{judge_reach(registry, timeout), judge_ntp(os::read_ntp_state())};
  if (findings.front().severity == Severity::error) return findings;
  const auto fleet = read_fleet(registry, timeout);
  for (const auto& more : {judge_namespace(registry, fleet), registry.examine(Deadline(timeout))}) {
    findings.insert(findings.end(), more.begin(), more.end());
  }
  if (fleet) judge_lossless(*fleet, findings);
  if (fleet) {
    std::ranges::move(judge_neighbours(registry, fleet->space, timeout),
                      std::back_inserter(findings));
  }
  if (traits_of(registry.location()).per_user) {
    if (auto marks = examine_host_marks(registry.location().name))
      findings.push_back(std::move(*marks));
  }
  return findings;
}

std::string to_json(const Finding& finding) {
  JsonWriter json;
  json.text("check", finding.check).text("severity", to_string(finding.severity));
  json.text("message", finding.message);
  if (!finding.advice.empty()) json.text("advice", finding.advice);
  return json.str();
}

}  // namespace oncely
