// The commands `registry reserve` and `registry unreserve`.

#include <fmt/core.h>

#include "cli/changing.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "text/strings.hpp"
#include "time/times.hpp"

namespace oncely::cli {
namespace {

int run_reserve(Arguments& arguments) {
  const auto nodes = nodes_option(arguments);
  const auto name = arguments.get("for", parse_reservation_name);
  if (!nodes || !name) wrong_usage("give --nodes A-B, and --for NAME to say what will use them");
  const Patience wait = patience(arguments);
  Editor editor = Editor::open_settled(access_to(arguments)).value();
  const WallTime used = completed(reserve(editor, *nodes, {*name}, wait));
  const NamespaceLocation& location = editor.location();
  if (arguments.has("json")) {
    JsonWriter json = json_about(location);
    json.number("first_node", nodes->first).number("last_node", nodes->last).text("for", *name);
    if (used != WallTime()) json.text("used_before", format_time(used));
    print_line(json.str());
  } else {
    print_line(fmt::format("reserved {} of {} for {}", name_nodes(nodes_in(*nodes)),
                           location.describe(), in_quotes(*name)));
    if (used != WallTime()) {
      print_line("  its generators may have used them before " + format_time(used));
    }
  }
  flush_output();
  note_new_backup(location);
  return exit_done;
}

/// Returns the time from which the operator says that the nodes are unused, if one is given.
std::optional<WallTime> given_floor(const Arguments& arguments, const Editor& editor) {
  const Layout& layout = editor.space().layout;
  auto time = time_option(arguments, "not-before", editor.now());
  if (const auto id =
          arguments.get("after-id", [](const std::string& text) { return Id::parse(text); })) {
    time = layout.try_decompose(*id).value().time() + layout.tick();
  }
  if (time && *time > editor.now() + std::chrono::hours(1) && !arguments.has("force")) {
    wrong_usage(
        fmt::format("the nodes could not be used before {}; check the time or the ID, or "
                    "pass --force",
                    format_time(*time)));
  }
  return time;
}

int run_unreserve(Arguments& arguments) {
  arguments.keep_one_of("not-before", "after-id");
  UnreserveRequest request{nodes_option(arguments), arguments.text("for")};
  if (!request.nodes && !request.name) wrong_usage("give --nodes A-B or --for NAME");
  Editor editor = Editor::open_settled(access_to(arguments)).value();
  request.not_before = given_floor(arguments, editor);
  const auto [nodes, names, first_free] = completed(unreserve(editor, request));
  const NamespaceLocation& location = editor.location();
  if (arguments.has("json")) {
    JsonWriter json = json_about(location).raw("nodes", json_ranges(nodes));
    if (!nodes.empty()) json.text("first_free", format_time(first_free));
    print_line(json.str());
  } else if (nodes.empty()) {
    print_line(location.describe() + " has no such reservation; `registry status` lists them");
  } else {
    print_line(fmt::format("gave {} back to {}", name_nodes(nodes), location.describe()));
    for (const std::string& name : names)
      print_line("  " + in_quotes(name) + " must have stopped using them");
    print_line("  no generator uses them before " + format_time(first_free));
  }
  return exit_done;
}

}  // namespace

Command registry_reserve_command() {
  const std::vector<Flag> flags{
      {"nodes", "A-B", "The nodes to take out of use"},
      {"for", "NAME", "What will use them, such as an old generator or a SQL shard"},
      wait_flag(),
      json_flag()};
  return {
      "registry reserve", "Keep a namespace's generators off some nodes", registry_flags() + flags,
      R"(The holders of these nodes move to other nodes, and the command returns once their grants have
ended. It refuses nodes that are reserved under another name, and is safe to repeat.

Examples:
  oncely registry reserve --registry sqlite:ids.db --nodes 0-31 --for old-service)",
      run_reserve};
}

Command registry_unreserve_command() {
  const std::vector<Flag> flags{
      {"nodes", "A-B", "The nodes to give back"},
      {"for", "NAME", "Give back the nodes that are reserved under this name"},
      {"not-before", "TIME", "The floor (default: the lease + max-drift + 30s from now)"},
      {"after-id", "ID", "Set the floor just above this ID, the largest of the nodes' last user"},
      {"force", "", "Accept a floor that is over an hour away"},
      json_flag()};
  return {
      "registry unreserve", "Give reserved nodes back to a namespace's generators",
      registry_flags() + flags,
      R"(First stop whatever used the nodes. Generators then mint on them only above a floor, which
must lie beyond that user's last ID. It is safe to repeat.

Examples:
  oncely registry unreserve --registry sqlite:ids.db --for old-service)",
      run_unreserve};
}

}  // namespace oncely::cli
