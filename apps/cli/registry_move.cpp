#include <fmt/core.h>

#include <array>

#include "admin/move.hpp"
#include "cli/changing.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "protocol/counter.hpp"
#include "text/strings.hpp"

namespace oncely::cli {
namespace {

std::string to_json(const Moved& moved) {
  constexpr std::array states{"moving", "finished", "cancelled"};
  JsonWriter json = json_about(moved.from).raw("to", json_about(moved.to).str());
  json.text("state", states.at(static_cast<std::size_t>(moved.state)));
  json.raw("old_nodes", json_ranges(moved.on_old)).raw("new_nodes", json_ranges(moved.on_new));
  json.raw("new_tickets", json_array_of(moved.tickets, [](const SharedTickets& tickets) {
             JsonWriter entry;
             entry.text("counter", tickets.counter).text("first", std::to_string(tickets.first));
             return entry.text("last", std::to_string(tickets.last)).str();
           }));
  return json.raw("stragglers", json_array_of(moved.stragglers, json_string)).str();
}

void print_for_people(const Moved& moved) {
  const std::string from = moved.from.describe();
  const std::string to = moved.to.describe();
  if (moved.state == Moved::State::cancelled) {
    return print_line(
        fmt::format("{} has all its nodes and tickets; any move to {} is cancelled", from, to));
  }
  if (moved.state == Moved::State::finished) {
    return print_line(fmt::format("{} is retired, and has moved to {}", from, to));
  }
  print_line(fmt::format("{} can be used now, beside {}", to, from));
  Rows rows{{"nodes on the old side", moved.on_old.empty() ? "none" : describe(moved.on_old)},
            {"nodes on the new side", describe(moved.on_new)}};
  for (const auto& [counter, first, last] : moved.tickets) {
    rows.push_back({"counter " + in_quotes(counter),
                    fmt::format("the new side gives {} to {}, and the old side goes on above that",
                                first, last)});
  }
  rows.push_back({"next", "start every process with " + flags_for(moved.to)});
  rows.push_back({"then", "run this command again with --finish"});
  print_table(rows, "  ");
}

int run(Arguments& arguments) {
  const auto to = other_access(arguments, "to");
  if (!to) wrong_usage("give --to URL, the registry to move to");
  const bool finish = arguments.has("finish");
  const bool cancel = arguments.has("cancel");
  if (finish && cancel) wrong_usage("give --finish or --cancel, but not both");
  if (arguments.has("lost") && !finish && !cancel) wrong_usage("--lost needs --finish or --cancel");
  if ((finish || cancel) && (arguments.has("nodes") || arguments.has("tickets"))) {
    wrong_usage("--finish and --cancel hand over everything; leave out --nodes and --tickets");
  }
  const MoveRequest request{
      access_to(arguments),    *to,
      nodes_option(arguments), arguments.number("tickets", 1, Counter::largest_ticket),
      patience(arguments),     arguments.has("force"),
      arguments.has("lost")};
  const Moved moved = completed((cancel   ? cancel_move
                                 : finish ? finish_move
                                          : begin_move)(request));
  if (arguments.has("json")) {
    print_line(to_json(moved));
  } else {
    print_for_people(moved);
  }
  flush_output();
  if (!moved.stragglers.empty()) {
    note("warning: these holders still use the retired side, and stop within their lease: " +
         first_ten(moved.stragglers));
  }
  if (moved.state == Moved::State::moving) {
    note_warnings(request.to.connect().value()->examine(Deadline(request.to.timeout)));
  }
  note("take new backups of both registries, since an older one would undo this change");
  return exit_done;
}

}  // namespace

Command registry_move_command() {
  const std::vector<Flag> flags{
      {"to", "URL", "The registry to move to"},
      {"to-namespace", "NAME", "The namespace's name there (default: the same name)"},
      {"nodes", "A-B", "Hand over these nodes (default: free ones, for half or the whole fleet)"},
      {"tickets", "N",
       "Hand over this many tickets of each counter (default: an eighth of those left below 2^31, "
       "or else 10^12)"},
      {"finish", "", "Hand over the rest, and retire the old side"},
      {"cancel", "", "Hand everything back, and retire the new side"},
      {"force", "", "Retire a side that release 0.1.0 still uses, or one whose move has not begun"},
      {"lost", "", "The side to retire is gone for good, and all its processes have been stopped"},
      wait_flag(),
      json_flag()};
  return {
      "registry move", "Move a namespace to another registry while its fleet runs",
      registry_flags() + flags,
      R"(The command creates the namespace in the new registry, and returns once that can be used.
Processes may then run on both. Run it again if the new side needs more nodes or tickets, and with
--finish once no process uses the old side. Each form is safe to interrupt and to repeat.

Examples:
  oncely registry init --registry sqlite:old.db
  oncely registry move --registry sqlite:old.db --to sqlite:new.db
  oncely registry move --registry sqlite:old.db --to sqlite:new.db --finish)",
      run};
}

}  // namespace oncely::cli
