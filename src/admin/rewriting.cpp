#include "admin/rewriting.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>

#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "namespaces/finding.hpp"
#include "protocol/floor.hpp"
#include "text/strings.hpp"

namespace oncely {

Nodes nodes_in(NodeRange range, std::optional<NodeRange> except) {
  Nodes nodes;
  for (std::uint64_t i = 0; i < size_of(range); ++i) {
    const std::uint32_t node = range.first + static_cast<std::uint32_t>(i);
    if (!except || !contains(*except, node)) nodes.push_back(node);
  }
  return nodes;
}

std::vector<NodeRange> in_ranges(const Nodes& nodes) {
  std::vector<NodeRange> ranges;
  for (const std::uint32_t node : nodes) {
    if (ranges.empty() || ranges.back().last + 1 != node) ranges.push_back({node, node});
    ranges.back().last = node;
  }
  return ranges;
}

std::string describe(const Nodes& nodes) {
  std::vector<std::string> ranges;
  for (const NodeRange range : in_ranges(nodes)) ranges.push_back(describe(range));
  return first_ten(std::move(ranges));
}

std::string name_nodes(const Nodes& nodes) {
  return (nodes.size() == 1 ? "node " : "the nodes ") + describe(nodes);
}

Result<std::optional<StoreState>> rewrite(Registry& registry, const Snapshot& first,
                                          const std::string& key, const Change& change,
                                          std::chrono::milliseconds timeout) {
  constexpr int attempts = 50;
  constexpr int attempts_in_doubt = 3;
  const Read again{{key, std::string(Namespace::key), std::string(Floor::key)}};
  Snapshot fresh;
  for (int attempt = 0, doubts = 0; attempt < attempts; ++attempt) {
    if (attempt > 0) fresh = TRY(read_patiently(registry, again, timeout));
    const Snapshot& seen = attempt > 0 ? fresh : first;
    const std::optional<std::string> desired = TRY(change(seen));
    if (!desired) return std::optional<StoreState>();
    const auto written = registry.cas({key, seen.find(key), *desired}, Deadline(timeout));
    if (written && written->applied) return std::optional(written->store);
    if (written) continue;
    const bool in_doubt = written.error().code() == ErrorCode::registry_unavailable;
    if (!in_doubt || ++doubts == attempts_in_doubt) return written.error();
  }
  return Error(ErrorCode::registry_unavailable,
               fmt::format("record {} of {} changed under each of {} attempts; stop its generators",
                           in_quotes(key), registry.location().describe(), attempts));
}

Result<void> for_each_node(const Access& access, Registry& registry, const Nodes& nodes,
                           const std::function<Result<void>(Registry&, std::uint32_t)>& work) {
  std::atomic<std::size_t> taken{0};
  const auto next_node = [&] {
    const std::size_t index = taken++;
    return index < nodes.size() ? std::optional(nodes[index]) : std::nullopt;
  };
  std::mutex mutex;
  Nodes handed_back;
  // The server may have no room for a further connection, which is no reason to stop.
  const auto assist = [&](const std::stop_token& stop) {
    std::optional<std::uint32_t> node;
    static_cast<void>(without_throwing([&]() -> Result<void> {
      const auto own = TRY(access.connect());
      const Deadline deadline(access.timeout, [&] { return stop.stop_requested(); });
      TRY(own->read({{std::string(Namespace::key)}}, deadline));
      while (!stop.stop_requested() && (node = next_node())) {
        TRY(work(*own, *node));
        node.reset();
      }
      return {};
    }));
    const std::lock_guard lock(mutex);
    if (node) handed_back.push_back(*node);
  };
  {
    const std::size_t count = traits_of(registry.location()).embedded ? 0 : nodes.size() / 8;
    std::vector<std::jthread> others(std::min<std::size_t>(count, 7));
    for (std::jthread& other : others) other = std::jthread(assist);
    while (const auto node = next_node()) {
      TRY(work(registry, *node));
      if (access.on_progress)
        access.on_progress(std::min(taken.load(), nodes.size()), nodes.size());
    }
  }
  for (const std::uint32_t node : handed_back) TRY(work(registry, node));
  return {};
}

}  // namespace oncely
