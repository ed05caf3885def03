#include <fmt/core.h>

#include "admin/freeing.hpp"
#include "cli/changing.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "time/times.hpp"

namespace oncely::cli {
namespace {

std::string to_json(const Editor& editor, const Freed& freed) {
  const auto time_of = [&](Tick tick) {
    return format_time(start_of(editor.space().layout, tick));
  };
  const auto entry = [&](const auto& freed_slot) {
    const auto& [node, slot] = freed_slot;
    JsonWriter json;
    json.number("node", node).text("first_free", time_of(slot.mark));
    if (slot.spent) {
      json.text("barred_from", time_of(slot.spent->from));
      json.text("barred_until", time_of(slot.spent->until));
    }
    return json.str();
  };
  const auto message = [](const Error& error) { return json_string(error.message()); };
  JsonWriter json = json_about(editor.location()).raw("freed", json_array_of(freed.slots, entry));
  return json.raw("errors", json_array_of(freed.left, message)).str();
}

void print_for_people(const Editor& editor, const Freed& freed) {
  const auto time_of = [&](Tick tick) {
    return format_time(start_of(editor.space().layout, tick));
  };
  for (const auto& [node, slot] : freed.slots) {
    print_line(fmt::format("node {} is free from {}", node, time_of(slot.mark)));
    if (!slot.spent) continue;
    print_line(fmt::format("  its ticks from {} to {} stay barred", time_of(slot.spent->from),
                           time_of(slot.spent->until)));
  }
  if (freed.slots.empty() && freed.left.empty()) {
    print_line("nothing to free: no such mark of " + editor.location().describe() +
               " is far ahead");
  }
}

int run(Arguments& arguments) {
  const auto number = arguments.number("node", 0, UINT32_MAX);
  const auto node = number ? std::optional(static_cast<std::uint32_t>(*number)) : std::nullopt;
  const auto used_from = time_option(arguments, "used-from", os::wall_now());
  if (used_from && !node) wrong_usage("--used-from needs --node, the node that you vouch for");
  Editor editor = Editor::open_settled(access_to(arguments)).value();
  const Freed freed = completed(free_nodes(editor, node, used_from));
  if (arguments.has("json")) {
    print_line(to_json(editor, freed));
  } else {
    print_for_people(editor, freed);
  }
  flush_output();
  if (!freed.slots.empty() && traits_of(editor.location()).per_user) {
    note("on `local`, the host's marks file goes on barring these nodes until the host restarts");
  }
  for (const Error& error : freed.left) note(error.message());
  return freed.left.empty() ? exit_done : exit_failed;
}

}  // namespace

Command registry_free_command() {
  const std::vector<Flag> flags{
      {"node", "N", "The node to free (default: every node whose mark is far ahead)"},
      {"used-from", "TIME", "Vouch that the node has no ID between now and this time"},
      json_flag()};
  return {
      "registry free", "Free a node that a wrong clock has taken far into the future",
      registry_flags() + flags,
      R"(The node can be claimed again, and the ticks that the wrong clock may have used stay barred.
If the node's slot does not show where those begin, the command asks for --used-from. It is safe to
repeat.

Examples:
  oncely registry free --registry sqlite:ids.db)",
      run};
}

}  // namespace oncely::cli
