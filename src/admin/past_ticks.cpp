#include "admin/past_ticks.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "admin/editor.hpp"
#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "namespaces/host_marks.hpp"
#include "protocol/marks.hpp"
#include "time/times.hpp"

namespace oncely {
namespace {

/// Fails unless the registry can promise these ticks, and can tell that nobody has had them.
Result<void> check_ticks(const Editor& editor, TickSpan ticks, std::optional<std::uint32_t> node) {
  const Namespace& space = editor.space();
  const std::string subject = editor.location().describe();
  // A floor covers only what a grant could reach, so no other promise may reach further.
  const WallTime furthest = editor.reached() + space.reach();
  if (ticks.until > tick_from(space.layout, furthest) + 1) {
    return bad_argument(fmt::format(
        "the rows need IDs up to {}, and {} promises none after {}; correct the rows that lie in "
        "the future",
        format_time(start_of(space.layout, ticks.until)), subject, format_time(furthest)));
  }
  if (node) {
    if (contains(space.nodes, *node)) return {};
    return bad_argument(fmt::format("{} owns only the nodes {}; choose among those", subject,
                                    describe(space.nodes)));
  }
  const bool per_user = traits_of(editor.location()).per_user;
  const WallTime lost =
      std::max(per_user ? WallTime() : editor.seen().floor.time, space.unsure_before);
  if (start_of(space.layout, ticks.from) >= std::max(lost, space.not_before)) return {};
  return Error(
      ErrorCode::namespace_mismatch,
      fmt::format(
          "{} cannot tell which nodes were used before {}, because {}\n  give --node N, a "
          "node that none of your IDs of these times has; `oncely audit` lists the nodes in "
          "use",
          subject, format_time(std::max(lost, space.not_before)),
          lost > space.not_before ? "a registry may have lost writes then"
                                  : "it was created with --not-before or --after-id"));
}

/// Tries one node, and returns whether its ticks were taken.
Result<bool> take_from(Editor& editor, std::uint32_t node, TickSpan ticks,
                       const std::optional<HostMarksFile>& host_marks) {
  const Layout& layout = editor.space().layout;
  const auto take = [&](std::uint32_t /*node*/, Slot& slot) {
    return take_ticks(slot, ticks, layout, editor.now());
  };
  if (auto trial = editor.slot(node); !trial || !take(node, *trial)) return false;
  if (host_marks &&
      !TRY(raise_host_mark(host_marks->path, node, start_of(layout, ticks.from),
                           start_of(layout, ticks.until), Deadline(editor.access().timeout)))) {
    return false;
  }
  return !TRY(editor.change_slots({node}, take)).empty();
}

}  // namespace

Result<std::uint32_t> take_past_ticks(Registry& registry, const Namespace& space, Tick from,
                                      Tick until, std::optional<std::uint32_t> node,
                                      std::chrono::milliseconds timeout) {
  const NamespaceLocation& location = registry.location();
  Editor editor = TRY(Editor::open_settled({{}, timeout}, &registry));
  if (editor.space().identity != space.identity) {
    return Error(ErrorCode::namespace_mismatch,
                 location.describe() + " was created anew during this command; run it again");
  }
  TRY(check_ticks(editor, {from, until}, node));
  std::optional<HostMarksFile> host_marks;
  if (traits_of(location).per_user) host_marks = TRY(find_host_marks(location.name));
  // Generators claim the lowest nodes first, so the highest have the most unused ticks.
  const NodeRange nodes = node ? NodeRange{*node, *node} : editor.space().nodes;
  for (std::uint64_t i = 0; i < size_of(nodes); ++i) {
    const std::uint32_t candidate = nodes.last - static_cast<std::uint32_t>(i);
    if (TRY(take_from(editor, candidate, {from, until}, host_marks))) return candidate;
  }
  return Error(
      ErrorCode::no_free_node,
      fmt::format("{} of {} reserved, or may have been used at some time from {} to {}\n  {}",
                  node ? fmt::format("node {}", *node) : "every node", location.describe() + " is",
                  format_time(start_of(space.layout, from)),
                  format_time(start_of(space.layout, until)),
                  node ? "choose another node"
                       : "backfill a shorter period at a time, or give the namespace more nodes"));
}

}  // namespace oncely
